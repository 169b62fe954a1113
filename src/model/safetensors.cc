#include "model/safetensors.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <hwy/base.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <list>
#include <map>

#include "model/settings.h"

namespace sordino {
namespace {

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.

class File {
 public:
  explicit File(const std::filesystem::path& path)
      : name_(path.string()), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  File(const File&) = delete;
  ~File() { close(descriptor_); }

  const std::string& name() const { return name_; }

  Result<uint64_t> Size() const {
    const off_t size = descriptor_ < 0 ? -1 : lseek(descriptor_, 0, SEEK_END);
    if (size < 0) return Fail("cannot read {}: {}", name_, std::strerror(errno));
    return size;
  }

  Status Read(uint64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t got =
          pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (got < 0) return Fail("cannot read {}: {}", name_, std::strerror(errno));
      if (got == 0) return Fail("{} is cut off", name_);
      offset += got;
      bytes = bytes.subspan(got);
    }
    return {};
  }

 private:
  std::string name_;
  int descriptor_;
};

struct Entry {
  const File* file;
  std::string type;
  std::vector<size_t> shape;
  uint64_t offset;
  uint64_t bytes;
};

Status ReadValues(const Entry& entry, size_t first, std::span<float> values) {
  if (entry.type == "F32") {
    return entry.file->Read(entry.offset + 4 * first, std::as_writable_bytes(values));
  }
  const auto halves = std::make_unique_for_overwrite<uint16_t[]>(values.size());
  SORDINO_TRY(entry.file->Read(entry.offset + 2 * first,
                               std::as_writable_bytes(std::span(halves.get(), values.size()))));
  if (entry.type == "BF16") {
#pragma omp simd
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = std::bit_cast<float>(uint32_t{halves[i]} << 16U);
    }
  } else {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(halves[i]));
    }
  }
  return {};
}

class Safetensors final : public Weights {
 public:
  Status Add(const std::filesystem::path& path) {
    const File& file = files_.emplace_back(path);
    SORDINO_ASSIGN(const uint64_t size, file.Size());
    uint64_t header_bytes = 0;
    SORDINO_TRY(file.Read(0, std::as_writable_bytes(std::span(&header_bytes, 1))));
    if (header_bytes > kMaxHeaderBytes) return Fail("{} is not a safetensors file", file.name());
    std::string text(header_bytes, '\0');
    SORDINO_TRY(file.Read(sizeof header_bytes, std::as_writable_bytes(std::span(text))));
    const auto header = nlohmann::json::parse(text, nullptr, false);
    if (!header.is_object()) return Fail("{} is not a safetensors file", file.name());

    const uint64_t start = sizeof header_bytes + header_bytes;
    for (const auto& [name, description] : header.items()) {
      if (name == "__metadata__") continue;
      Settings fields(description);
      const auto type = fields.Get<std::string>("dtype");
      const auto shape = fields.Get<std::vector<size_t>>("shape");
      const auto range = fields.Get<std::vector<uint64_t>>("data_offsets");
      if (!fields.status().ok() || range.size() != 2 || range[0] > range[1]) {
        return Fail("{} has a bad entry for {}", file.name(), name);
      }
      if (range[1] > size - start) {
        return Fail("{} is cut off: it has {} bytes, and {} ends at {}", file.name(), size, name,
                    start + range[1]);
      }
      entries_[name] = {&file, type, shape, start + range[0], range[1] - range[0]};
    }
    return {};
  }

  bool Has(const std::string& name) const override { return entries_.contains(name); }

  Result<Reader> Open(const std::string& name, const std::vector<size_t>& shape) const override {
    if (!Has(name)) return Fail("the weights have no tensor {}", name);
    const Entry& entry = entries_.at(name);
    if (entry.type != "BF16" && entry.type != "F16" && entry.type != "F32") {
      return Fail("tensor {} has type {}; BF16, F16 and F32 are supported", name, entry.type);
    }
    if (entry.shape != shape) {
      return Fail("tensor {} has shape {}, but config.json implies {}", name, entry.shape, shape);
    }
    uint64_t bytes = entry.type == "F32" ? 4 : 2;
    for (const size_t extent : shape) bytes *= extent;
    if (bytes != entry.bytes) return Fail("{} has a bad entry for {}", entry.file->name(), name);
    return [&entry](size_t first, std::span<float> values) {
      return ReadValues(entry, first, values);
    };
  }

 private:
  std::list<File> files_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

Result<std::unique_ptr<Weights>> OpenSafetensors(std::span<const std::filesystem::path> files) {
  auto weights = std::make_unique<Safetensors>();
  for (const std::filesystem::path& path : files) SORDINO_TRY(weights->Add(path));
  return weights;
}

}  // namespace sordino
