// One file from the hub: resumed, retried and verified.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/result.h"
#include "hub/settings.h"

namespace sordino::hub {

struct RemoteFile {
  std::string name;
  std::string url;
  // The SHA-256 of a large file, or git's SHA-1 of a small one.
  std::string etag;
  std::optional<uint64_t> bytes;
};

// Makes `blob` exist, whole, or not at all. What arrived of a cut-off download stays beside it, for
// the next call to go on from. The caller holds the blob's lock.
Status Download(const Settings& settings, const RemoteFile& file,
                const std::filesystem::path& blob);

}  // namespace sordino::hub
