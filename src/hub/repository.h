// One commit of a repository on the hub, seen through the cache.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "hub/cache.h"
#include "hub/download.h"
#include "hub/http.h"
#include "hub/settings.h"

namespace sordino::hub {

class Repository {
 public:
  // `name` and `revision` have been checked; see names.h.
  static Result<Repository> Open(Settings settings, std::string name, const std::string& revision);

  std::filesystem::path snapshot() const { return cache_.Snapshot(commit_); }

  // Downloads `file` into the snapshot, or returns false if the commit has no such file. An
  // optional file also counts as absent if it was so before, or if the hub cannot be asked.
  Result<bool> Fetch(std::string_view file, bool is_optional) const;

 private:
  Repository(Settings settings, std::string name);

  Status Resolve(const std::string& revision);
  Result<std::string> AskCommit(const std::string& revision, bool is_cached) const;
  Result<std::optional<RemoteFile>> Describe(std::string_view file) const;

  std::string Url(std::string_view revision, std::string_view file) const;
  Response HeadWithRetries(const std::string& url, std::string_view wanted) const;
  Error Explain(const Response& response) const;

  Settings settings_;
  std::string name_;
  Cache cache_;
  std::string commit_;
  // Why the hub is not asked; empty while it is.
  std::string why_cache_only_;
};

}  // namespace sordino::hub
