#include "verify/symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>

#include <cstdlib>
#include <memory>
#include <span>

#include "base/files.h"
#include "verify/translator.h"

// From the linker.
extern const char kProgramBegin[] asm("__executable_start");
extern const char kProgramEnd[] asm("etext");

namespace sordino::verify {
namespace {

// Empty unless they lie inside the file.
template <typename T>
std::span<const T> Records(const std::string& file, size_t offset, size_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
}

// dladdr knows only the functions that a file exports.
std::string FunctionAt(const std::string& file, uint64_t offset) {
  const auto header = Records<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return "";
  const auto sections =
      Records<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& table : sections) {
    const bool has_symbols = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM;
    if (!has_symbols || table.sh_link >= sections.size()) continue;
    for (const Elf64_Sym& symbol : Records<Elf64_Sym>(file, table.sh_offset, table.sh_size)) {
      const size_t name = sections[table.sh_link].sh_offset + symbol.st_name;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size &&
          name < file.size()) {
        return file.c_str() + name;
      }
    }
  }
  return "";
}

std::string Demangle(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

}  // namespace

ProgramCode ThisProgram() {
  return {reinterpret_cast<uint64_t>(kProgramBegin), reinterpret_cast<uint64_t>(kProgramEnd)};
}

std::string PlaceOf(uint64_t address) {
  Dl_info info;
  if (dladdr(Pointer<void>(address), &info) == 0) return fmt::format("{:#x}", address);
  const auto base = reinterpret_cast<uint64_t>(info.dli_fbase);
  const Result<std::string> file =
      ReadFile(base == ThisProgram().begin ? "/proc/self/exe" : info.dli_fname);
  const std::string function = file.ok() ? FunctionAt(*file, address - base) : "";
  return fmt::format("{}+{:#x}{}", std::filesystem::path(info.dli_fname).filename().string(),
                     address - base, function.empty() ? "" : ", in " + Demangle(function));
}

}  // namespace sordino::verify
