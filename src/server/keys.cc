#include "server/keys.h"

#include <fmt/ranges.h>
#include <sodium.h>

#include "oblivious/mask.h"

namespace sordino {
namespace {

SecretView AsSecret(const KeyHash& hash) {
  return ct::View({reinterpret_cast<const char*>(hash.data()), hash.size()});
}

}  // namespace

Keyring::Keyring(const Config& config, bool may_be_open)
    : is_open_(may_be_open && config.tenants.empty()), tenants_(config.tenants) {
  if (is_open_) tenants_.push_back({.name = "default", .keys = {}, .party = "default"});
}

std::optional<TenantId> Keyring::FindByName(std::string_view name) const {
  for (uint32_t id = 0; id < tenants_.size(); ++id) {
    if (tenants_[id].name == name) return TenantId{id};
  }
  return std::nullopt;
}

std::optional<TenantId> Keyring::Authenticate(std::string_view key) const {
  if (is_open_) return TenantId{0};
  // Even if the file lists the hash of nothing, as a script with an unset variable would write.
  if (key.empty()) return std::nullopt;

  constexpr uint32_t kNobody = ~uint32_t{0};
  const KeyHash offered = HashKey(key);
  Secret<uint32_t> owner = kNobody;
  for (uint32_t id = 0; id < tenants_.size(); ++id) {
    for (const KeyHash& hash : tenants_[id].keys) {
      const ct::Mask matches = ct::Equal(AsSecret(offered), AsSecret(hash));
      owner = ct::Select(matches, Secret<uint32_t>(id), owner);
    }
  }
  // Public: whose request this is decides which memory it uses, and whether it is answered.
  const uint32_t id = Declassify(owner, Reveal::kParameter);
  if (id == kNobody) return std::nullopt;
  return TenantId{id};
}

std::string GenerateKey() {
  Check(sodium_init() >= 0);
  std::array<uint8_t, 32> random;
  randombytes_buf(random.data(), random.size());
  return "sk-sordino-" + ToHex(random);
}

KeyHash HashKey(std::string_view key) {
  KeyHash hash;
  crypto_hash_sha256(hash.data(), reinterpret_cast<const uint8_t*>(key.data()), key.size());
  return hash;
}

std::string ToHex(const KeyHash& hash) { return fmt::format("{:02x}", fmt::join(hash, "")); }

}  // namespace sordino
