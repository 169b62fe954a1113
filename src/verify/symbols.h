// Names for addresses of code in this process.
#pragma once

#include <cstdint>
#include <string>

namespace sordino::verify {

// Where the program itself lies, without its libraries. Offsets from `begin` are the addresses
// that objdump and addr2line use.
struct ProgramCode {
  uint64_t begin;
  uint64_t end;
};
ProgramCode ThisProgram();

// As "sordino+0x1f3a, in sordino::ct::Compact(...)". A stripped file gives no function.
std::string PlaceOf(uint64_t address);

}  // namespace sordino::verify
