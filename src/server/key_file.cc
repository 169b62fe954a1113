#include "server/key_file.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "base/file_lock.h"
#include "base/files.h"
#include "server/config_text.h"
#include "server/keys.h"

namespace sordino {
namespace {

namespace fs = std::filesystem;

// Makes one change twice: to the text, and to what the text should then mean.
using Change = std::function<Status(std::string& text, Config& config)>;

Status CreatePrivateFile(const fs::path& path, std::string_view content) {
  const fs::path staged = path.string() + ".creating";
  SORDINO_TRY(WriteFileAtomically(staged, content));
  std::error_code error;
  fs::permissions(staged, fs::perms::owner_read | fs::perms::owner_write, error);
  if (!error) fs::rename(staged, path, error);
  if (!error) return {};
  const Error failure = Fail("cannot create {}: {}", path.string(), error.message());
  fs::remove(staged, error);
  return failure;
}

Status Edit(const fs::path& path, bool may_create, const Change& change) {
  // The lock is on the folder, since each edit replaces the file.
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(fs::absolute(path, error), error).parent_path();
  if (!fs::is_directory(folder, error)) {
    return Fail("cannot open the folder of {:?}: {}", path.string(),
                error ? error.message() : "Not a directory");
  }
  SORDINO_ASSIGN(const FileLock lock, FileLock::Acquire(folder));

  const bool is_new =
      may_create && fs::symlink_status(path, error).type() == fs::file_type::not_found;
  SORDINO_ASSIGN(std::string text, is_new ? std::string() : ReadFile(path));
  SORDINO_ASSIGN(Config expected, ParseConfig(text, path.string()));
  SORDINO_TRY(change(text, expected));

  // A key that is reported as revoked must be gone, however the file is laid out.
  const Result<Config> edited = ParseConfig(text, path.string());
  if (!edited.ok()) return Fail("cannot edit the file: {}", edited.error().message);
  if (*edited != expected) {
    return Fail("cannot edit {} without changing more than was asked", path.string());
  }
  return is_new ? CreatePrivateFile(path, text) : WriteFileAtomically(path, text);
}

// The number of tenants, if none has this name.
size_t IndexOf(const Config& config, const std::string& name) {
  return std::ranges::find(config.tenants, name, &TenantConfig::name) - config.tenants.begin();
}

bool IsUtf8(const std::string& name) {
  return ParseConfig("# " + name, "").ok();  // TOML allows nothing else, even in a comment.
}

bool HasPrefix(const KeyHash& hash, std::string_view prefix) {
  return std::ranges::equal(ToHex(hash).substr(0, prefix.size()), prefix,
                            [](char a, unsigned char b) { return a == std::tolower(b); });
}

}  // namespace

Result<std::string> AddKey(const fs::path& path, const std::string& tenant,
                           std::optional<Share> share) {
  if (!IsValidName(tenant) || !IsUtf8(tenant)) {
    return Fail("a tenant's name must be UTF-8, not empty, and without control characters");
  }
  std::string key = GenerateKey();
  const KeyHash hash = HashKey(key);
  SORDINO_TRY(Edit(path, /*may_create=*/true, [&](std::string& text, Config& config) -> Status {
    const size_t index = IndexOf(config, tenant);
    if (index == config.tenants.size()) {
      text = WithTenant(std::move(text), tenant, hash);
      config.tenants.push_back({.name = tenant, .keys = {hash}, .party = tenant});
    } else {
      text = WithKey(std::move(text), index, hash);
      config.tenants[index].keys.push_back(hash);
    }
    if (share) {
      text = WithShare(std::move(text), index, *share);
      config.tenants[index].share = *share;
    }
    return {};
  }));
  return key;
}

Result<std::vector<KeyHash>> RevokeKeys(const fs::path& path, const std::string& tenant,
                                        std::string_view hash_prefix) {
  std::vector<KeyHash> revoked;
  SORDINO_TRY(Edit(path, /*may_create=*/false, [&](std::string& text, Config& config) -> Status {
    const size_t index = IndexOf(config, tenant);
    if (index == config.tenants.size()) {
      return Fail("{} has no tenant named {:?}", path.string(), tenant);
    }
    std::vector<KeyHash>& keys = config.tenants[index].keys;
    for (size_t key = 0; key < keys.size();) {
      if (HasPrefix(keys[key], hash_prefix)) {
        revoked.push_back(keys[key]);
        text = WithoutKey(std::move(text), index, key);
        keys.erase(keys.begin() + static_cast<ptrdiff_t>(key));
      } else {
        ++key;
      }
    }
    if (hash_prefix.empty() || revoked.size() == 1) return {};
    // The prefix is not repeated: it may be a bearer key, given by mistake.
    return Fail("{} keys of tenant {:?} have a hash that begins so; see `sordino keys list`",
                revoked.empty() ? "no" : "several", tenant);
  }));
  return revoked;
}

}  // namespace sordino
