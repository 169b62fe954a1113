#include "hub/download.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "hub/http.h"
#include "hub/names.h"
#include "hub/progress.h"

namespace sordino::hub {
namespace {

namespace fs = std::filesystem;

// The bytes of a blob that have arrived so far.
class PartialFile {
 public:
  explicit PartialFile(fs::path path) : path_(std::move(path)) {}
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() {
    if (descriptor_ < 0) return;
    close(descriptor_);
    if (size_ == 0) unlink(path_.c_str());
  }

  uint64_t size() const { return size_; }

  Status Open() {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    const off_t end = descriptor_ < 0 ? -1 : lseek(descriptor_, 0, SEEK_END);
    if (end < 0) return Failure("write");
    size_ = end;
    return {};
  }

  Status Truncate(uint64_t size) {
    if (size == size_) return {};
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) return Failure("write");
    size_ = size;
    return {};
  }

  // Replaces everything from `offset` on.
  Status WriteFrom(uint64_t offset, std::string_view bytes) {
    SORDINO_TRY(Truncate(offset));
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written < 0) return Failure("write");
      bytes.remove_prefix(written);
      size_ += written;
    }
    return {};
  }

  Result<bool> Matches(const std::string& etag) const {
    const bool is_git_blob = etag.size() == kSha1Digits;
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(),
                                                                  EVP_MD_CTX_free);
    if (!hash || EVP_DigestInit(hash.get(), is_git_blob ? EVP_sha1() : EVP_sha256()) != 1) {
      return Fail("OpenSSL offers no {}", is_git_blob ? "SHA-1" : "SHA-256");
    }
    if (is_git_blob) {
      const std::string header = fmt::format("blob {}", size_);
      EVP_DigestUpdate(hash.get(), header.c_str(), header.size() + 1);
    }
    std::vector<char> chunk(size_t{1} << 20);
    for (off_t offset = 0;;) {
      const ssize_t count = pread(descriptor_, chunk.data(), chunk.size(), offset);
      if (count < 0) return Failure("read");
      if (count == 0) break;
      EVP_DigestUpdate(hash.get(), chunk.data(), count);
      offset += count;
    }
    std::vector<uint8_t> digest(EVP_MD_CTX_get_size(hash.get()));
    EVP_DigestFinal(hash.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, "")) == etag;
  }

  Status MoveTo(const fs::path& blob) {
    if (fsync(descriptor_) != 0 || rename(path_.c_str(), blob.c_str()) != 0) {
      return Failure("write");
    }
    return {};
  }

 private:
  Error Failure(std::string_view verb) const {
    return Fail("cannot {} {}: {}", verb, path_.string(), std::strerror(errno));
  }

  fs::path path_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

Status CheckRoom(const RemoteFile& file, uint64_t arrived, const fs::path& folder) {
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  // Some network file systems report no capacity at all.
  if (unknown || space.capacity == 0 || file.bytes <= arrived + space.available) return {};
  return Fail("not enough disk space for {}: it needs {}, and {} has {} free", file.name,
              FormatBytes(*file.bytes - arrived), folder.string(), FormatBytes(space.available));
}

// Adds to `partial` until the hub has no more to send.
Status Receive(const Settings& settings, const RemoteFile& file, PartialFile& partial) {
  constexpr long kRangeNotSatisfiable = 416;
  Progress progress(file.name, file.bytes);
  Status stored;
  const Sink sink = [&](uint64_t offset, std::string_view bytes) {
    stored = file.bytes && offset + bytes.size() > *file.bytes
                 ? Fail("the hub sent more of {} than it announced", file.name)
                 : partial.WriteFrom(offset, bytes);
    if (stored.ok()) progress.Update(partial.size());
    return stored.ok();
  };

  Retries retries;
  uint64_t furthest = partial.size();
  while (!file.bytes || partial.size() < *file.bytes) {
    Response response = Get(settings, file.url, partial.size(), sink);
    SORDINO_TRY(stored);
    if (response.status == kRangeNotSatisfiable || partial.size() == file.bytes) break;
    if (response.ok()) {
      if (!file.bytes) break;
      response.failure = "the hub sent less than it announced";
      response.is_transient = true;
    }
    // A long download may break many times. Only tries that gain nothing count against it.
    if (partial.size() > furthest) retries = {};
    furthest = std::max(furthest, partial.size());
    if (retries.WaitAfter(response)) continue;
    if (partial.size() == 0) return Fail("cannot download {}: {}", file.name, response.Cause());
    return Fail("the download of {} was cut off after {} ({}); run again to resume it", file.name,
                FormatBytes(partial.size()), response.Cause());
  }
  return {};
}

}  // namespace

Status Download(const Settings& settings, const RemoteFile& file, const fs::path& blob) {
  PartialFile partial(blob.string() + ".incomplete");
  SORDINO_TRY(partial.Open());
  SORDINO_TRY(CheckRoom(file, partial.size(), blob.parent_path()));
  while (true) {
    // What an earlier run left may be the damaged part, so a resumed download gets a fresh start.
    const bool is_resumed = partial.size() > 0;
    SORDINO_TRY(Receive(settings, file, partial));
    SORDINO_ASSIGN(const bool is_intact, partial.Matches(file.etag));
    if (is_intact) return partial.MoveTo(blob);
    SORDINO_TRY(partial.Truncate(0));
    if (!is_resumed) {
      return Fail("the download of {} does not match the hub's checksum, and was discarded",
                  file.name);
    }
  }
}

}  // namespace sordino::hub
