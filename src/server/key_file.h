// Adds and revokes keys in the configuration file. Each edit is atomic, waits for any other, and
// keeps the operator's comments and layout. A file with an error is left as it is.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "server/config.h"

namespace sordino {

// Creates the file, with mode 0600, and the tenant if they are missing. Returns the new key, of
// which the file holds only the hash.
Result<std::string> AddKey(const std::filesystem::path& path, const std::string& tenant,
                           std::optional<Share> share);

// Removes the one key whose hash begins with `hash_prefix`, or all if that is empty, and returns
// what it removed. The tenant stays, since a file without tenants would open the server to all.
Result<std::vector<KeyHash>> RevokeKeys(const std::filesystem::path& path,
                                        const std::string& tenant, std::string_view hash_prefix);

}  // namespace sordino
