// One repository's part of huggingface_hub's cache:
//
//   models--OWNER--MODEL/blobs/ETAG               a file's content
//                        snapshots/COMMIT/FILE    a relative link to its blob
//                        refs/REVISION            the commit that the revision last was
//                        .no_exist/COMMIT/FILE    empty: the commit has no such file
//   .locks/models--OWNER--MODEL/ETAG.lock
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_lock.h"
#include "base/result.h"

namespace sordino::hub {

// Callers check every name first; see names.h.
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string_view repository);

  std::filesystem::path Snapshot(std::string_view commit) const;
  std::filesystem::path Blob(std::string_view etag) const;

  // The commit that `revision` last was, if any of its files are here.
  std::optional<std::string> FindCommit(std::string_view revision) const;
  Status RecordCommit(std::string_view revision, std::string_view commit) const;

  bool IsKnownAbsent(std::string_view commit, std::string_view file) const;
  Status RecordAbsent(std::string_view commit, std::string_view file) const;

  // Waits for whoever else is downloading the blob, and makes its folder.
  Result<FileLock> LockBlob(std::string_view etag, std::string_view file) const;
  Status Link(std::string_view commit, std::string_view file, std::string_view etag) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

// Follows links. False on any error.
bool IsFile(const std::filesystem::path& path);

}  // namespace sordino::hub
