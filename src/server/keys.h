// Bearer keys, and whose they are.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/tenant.h"
#include "server/config.h"

namespace sordino {

// Immutable, so thread-safe.
class Keyring {
 public:
  // With no tenants configured there is one, named "default", and it needs no key, if that
  // may be.
  explicit Keyring(const Config& config, bool may_be_open = true);

  // True when no key is asked for. Such a server must listen on loopback only.
  bool is_open() const { return is_open_; }

  // Here a TenantId is a place in this list.
  std::span<const TenantConfig> tenants() const { return tenants_; }
  const TenantConfig& tenant(TenantId id) const { return tenants_[static_cast<size_t>(id)]; }
  std::optional<TenantId> FindByName(std::string_view name) const;

  // `key` is what follows "Bearer ", or empty if the request has none. Nothing for a wrong key.
  // Reveals: the key's length, and the answer. Every stored hash is compared, whole.
  std::optional<TenantId> Authenticate(std::string_view key) const;

 private:
  bool is_open_;
  std::vector<TenantConfig> tenants_;
};

// A fresh key with 256 random bits.
std::string GenerateKey();

KeyHash HashKey(std::string_view key);

// In lower case, as the file holds it.
std::string ToHex(const KeyHash& hash);

}  // namespace sordino
