// The operator's TOML file. See docs/configuration.md.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "detect/load.h"

namespace sordino {

// The SHA-256 of a bearer key.
using KeyHash = std::array<uint8_t, 32>;

// What a tenant reuses besides its own exact prefixes. Each includes those before it.
enum class Share {
  kNone,
  kDeclared,  // Published text, and parts marked public.
  kOwn,       // Also its own passages, at any position.
  kDetected,  // Also all that it does not mark private, less what the detector masks.
};

struct TenantConfig {
  std::string name;
  std::vector<KeyHash> keys;  // Empty once all are revoked: nobody can then act as this tenant.
  Share share = Share::kDeclared;
  std::string party;  // The name, unless the file gives another.

  bool operator==(const TenantConfig&) const = default;
};

// A default Config is that of a server run without a file.
struct Config {
  // The share of matched tokens to compute again, from 0 to 1, or nothing for "auto".
  std::optional<double> recompute;
  size_t quorum = 2;
  size_t lifetime_seconds = 3600;
  size_t min_segment_tokens = 32;
  // Indexed by TenantId. Names and keys are distinct. Empty for a server without keys.
  std::vector<TenantConfig> tenants;
  DetectOptions detect = {};

  bool operator==(const Config&) const = default;
};

// Errors read "FILE:LINE: cause".
Result<Config> ReadConfig(const std::filesystem::path& path);
Result<Config> ParseConfig(std::string_view text, std::string_view file_name);

// For tenants and parties: not empty, and without control characters.
bool IsValidName(std::string_view name);

Result<Share> ParseShare(std::string_view name);
std::string_view ShareName(Share share);

}  // namespace sordino
