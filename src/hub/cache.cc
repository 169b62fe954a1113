#include "hub/cache.h"

#include <iostream>

#include "base/files.h"
#include "hub/names.h"

namespace sordino::hub {
namespace {

namespace fs = std::filesystem;

std::string FolderName(std::string_view repository) {
  std::string name = fmt::format("models--{}", repository);
  if (const size_t slash = name.find('/'); slash != name.npos) name.replace(slash, 1, "--");
  return name;
}

Status MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return Fail("cannot create {}: {}", folder.string(), error.message());
  return {};
}

Status Write(const fs::path& path, std::string_view content) {
  SORDINO_TRY(MakeFolder(path.parent_path()));
  return WriteFileAtomically(path, content);
}

}  // namespace

Cache::Cache(const fs::path& root, std::string_view repository)
    : folder_(root / FolderName(repository)), locks_(root / ".locks" / FolderName(repository)) {}

fs::path Cache::Snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

fs::path Cache::Blob(std::string_view etag) const { return folder_ / "blobs" / etag; }

std::optional<std::string> Cache::FindCommit(std::string_view revision) const {
  const Result<std::string> commit =
      IsCommit(revision) ? std::string(revision) : ReadFile(folder_ / "refs" / revision);
  std::error_code error;
  if (!commit.ok() || !IsCommit(*commit) || fs::is_empty(Snapshot(*commit), error) || error) {
    return std::nullopt;
  }
  return *commit;
}

Status Cache::RecordCommit(std::string_view revision, std::string_view commit) const {
  // huggingface_hub takes a ref without a snapshot for damage.
  SORDINO_TRY(MakeFolder(Snapshot(commit)));
  return revision == commit ? Status() : Write(folder_ / "refs" / revision, commit);
}

bool Cache::IsKnownAbsent(std::string_view commit, std::string_view file) const {
  return IsFile(folder_ / ".no_exist" / commit / file);
}

Status Cache::RecordAbsent(std::string_view commit, std::string_view file) const {
  return Write(folder_ / ".no_exist" / commit / file, "");
}

Result<FileLock> Cache::LockBlob(std::string_view etag, std::string_view file) const {
  SORDINO_TRY(MakeFolder(Blob(etag).parent_path()));
  SORDINO_TRY(MakeFolder(locks_));
  return FileLock::Acquire(locks_ / fmt::format("{}.lock", etag), [&] {
    std::cerr << fmt::format("Waiting for another download of {}\n", file);
  });
}

Status Cache::Link(std::string_view commit, std::string_view file, std::string_view etag) const {
  const fs::path link = Snapshot(commit) / file;
  if (IsFile(link)) return {};
  SORDINO_TRY(MakeFolder(link.parent_path()));
  std::error_code error;
  fs::remove(link, error);  // A link that leads nowhere.
  fs::create_symlink(Blob(etag).lexically_relative(link.parent_path()), link, error);
  if (error) return Fail("cannot create the link {}: {}", link.string(), error.message());
  return {};
}

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

}  // namespace sordino::hub
