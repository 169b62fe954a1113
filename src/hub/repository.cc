#include "hub/repository.h"

#include <algorithm>
#include <chrono>
#include <iostream>

#include "hub/names.h"

namespace sordino::hub {
namespace {

constexpr std::string_view kCommitHeader = "x-repo-commit";
constexpr std::string_view kErrorHeader = "x-error-code";
// A large file is a redirect to storage, and these describe what lies there.
constexpr std::string_view kLinkedEtagHeader = "x-linked-etag";
constexpr std::string_view kLinkedSizeHeader = "x-linked-size";

constexpr std::chrono::seconds kTimeoutWhenCached{2};

// Mirrors leave the error code out.
bool IsFileAbsent(const Response& response) {
  const std::string_view code = response.Header(kErrorHeader);
  return response.status == 404 && (code.empty() || code == "EntryNotFound");
}

std::string Etag(const Response& response) {
  std::string etag(response.Header(kLinkedEtagHeader));
  if (etag.empty()) etag = response.Header("etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

}  // namespace

Repository::Repository(Settings settings, std::string name)
    : settings_(std::move(settings)), name_(std::move(name)), cache_(settings_.cache, name_) {}

Result<Repository> Repository::Open(Settings settings, std::string name,
                                    const std::string& revision) {
  Repository repository(std::move(settings), std::move(name));
  SORDINO_TRY(repository.Resolve(revision));
  return repository;
}

Status Repository::Resolve(const std::string& revision) {
  const std::optional<std::string> cached = cache_.FindCommit(revision);
  if (cached) commit_ = *cached;
  if (settings_.offline) {
    why_cache_only_ = "offline mode is on";
    if (cached) return {};
    return Fail("{} is not a folder, its revision {} is not cached in {}, and {}", name_, revision,
                settings_.cache.string(), why_cache_only_);
  }

  const Result<std::string> latest = AskCommit(revision, cached.has_value());
  if (latest.ok() && *latest == cached) return {};
  const Status recorded = latest.ok() ? cache_.RecordCommit(revision, *latest) : latest.error();
  if (recorded.ok()) {
    commit_ = *latest;
  } else if (cached) {
    why_cache_only_ = recorded.error().message;
    std::cerr << fmt::format("Using the cached {}: {}\n", name_, why_cache_only_);
  } else {
    return recorded.error();
  }
  return {};
}

Result<std::string> Repository::AskCommit(const std::string& revision, bool is_cached) const {
  // The answer about any file names the commit, even if the file is absent.
  const std::string url = Url(revision, "config.json");
  const Response response = is_cached ? Head(settings_, url, kCommitHeader, kTimeoutWhenCached)
                                      : HeadWithRetries(url, kCommitHeader);
  const std::string_view commit = response.Header(kCommitHeader);
  if (IsCommit(commit) && (response.ok() || IsFileAbsent(response))) return std::string(commit);
  if (response.Header(kErrorHeader) == "RevisionNotFound") {
    return Fail("{} has no revision {}", name_, revision);
  }
  if (!response.ok()) return Explain(response);
  return Fail("{} does not answer like a model hub: it names no commit", settings_.endpoint);
}

Result<bool> Repository::Fetch(std::string_view file, bool is_optional) const {
  const bool is_cache_only = !why_cache_only_.empty();
  if ((is_optional || is_cache_only) && cache_.IsKnownAbsent(commit_, file)) return false;
  if (is_cache_only) {
    if (is_optional) return false;
    return Fail("{} of {} is not in the cache, and {}", file, name_, why_cache_only_);
  }

  SORDINO_ASSIGN(const std::optional<RemoteFile> remote, Describe(file));
  if (!remote) {
    // The note only saves a request, so a read-only cache may go without.
    (void)cache_.RecordAbsent(commit_, file);
    return false;
  }
  SORDINO_ASSIGN(const FileLock lock, cache_.LockBlob(remote->etag, file));
  const std::filesystem::path blob = cache_.Blob(remote->etag);
  if (!IsFile(blob)) SORDINO_TRY(Download(settings_, *remote, blob));
  SORDINO_TRY(cache_.Link(commit_, file, remote->etag));
  return true;
}

Result<std::optional<RemoteFile>> Repository::Describe(std::string_view file) const {
  const std::string url = Url(commit_, file);
  const Response response = HeadWithRetries(url, kLinkedSizeHeader);
  if (IsFileAbsent(response)) return std::nullopt;
  if (!response.ok()) return Explain(response);

  const bool is_linked = response.headers.contains(kLinkedSizeHeader);
  RemoteFile remote{
      .name = std::string(file),
      .url = url,
      .etag = Etag(response),
      .bytes = response.NumberHeader(is_linked ? kLinkedSizeHeader : "content-length"),
  };
  if (!IsHex(remote.etag, kSha1Digits) && !IsHex(remote.etag, kSha256Digits)) {
    return Fail("{} gives no checksum for {} of {}", settings_.endpoint, file, name_);
  }
  return remote;
}

std::string Repository::Url(std::string_view revision, std::string_view file) const {
  return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_, EscapeForUrl(revision),
                     EscapeForUrl(file, "/"));
}

Response Repository::HeadWithRetries(const std::string& url, std::string_view wanted) const {
  for (Retries retries;;) {
    Response response = Head(settings_, url, wanted, settings_.metadata_timeout);
    if (!retries.WaitAfter(response)) return response;
  }
}

Error Repository::Explain(const Response& response) const {
  if (!response.failure.empty()) {
    return Fail("cannot reach {} for {}: {}", settings_.endpoint, name_, response.failure);
  }
  const std::string_view code = response.Header(kErrorHeader);
  const std::string_view advice =
      settings_.token.empty() ? "set HF_TOKEN" : "check that your token may read it";
  if (code == "GatedRepo") {
    return Fail("{} is gated: ask for access at {}/{}, and {}", name_, settings_.endpoint, name_,
                advice);
  }
  // The hub does not tell a private model from one that does not exist.
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    return Fail("{} is neither a folder nor a model found at {} ({}); if it is private, {}", name_,
                settings_.endpoint, response.Cause(), advice);
  }
  return Fail("{} answered {} for {}", settings_.endpoint, response.Cause(), name_);
}

}  // namespace sordino::hub
