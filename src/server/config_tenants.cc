// The [[tenants]] tables.
#include <algorithm>
#include <map>

#include "server/config_reader.h"

namespace sordino {
namespace {

constexpr std::string_view kShape = "each tenant must be a [[tenants]] table";
constexpr size_t kMaxRooms = 10'000;

ConfigReader::Names WithPolicyKeys(ConfigReader::Names names) {
  names.insert(names.end(), {"share", "cache_mode", "salt_by_user", "max_age_seconds",
                             "requests_per_minute", "tokens_per_minute", "max_concurrent"});
  return names;
}

class TenantsParser : ConfigReader {
 public:
  explicit TenantsParser(const ConfigReader& reader) : ConfigReader(reader) {}

  Result<std::vector<TenantConfig>> Parse(const toml::node& node) {
    if (!node.is_array()) return At(node, kShape);
    for (const toml::node& tenant : *node.as_array()) {
      if (!tenant.is_table()) return At(tenant, kShape);
      SORDINO_TRY(ReadTenant(*tenant.as_table()));
    }
    return std::move(tenants_);
  }

 private:
  Status ReadTenant(const toml::table& table) {
    SORDINO_TRY(CheckKeys(table, " in [[tenants]]",
                          WithPolicyKeys({"name", "key_sha256", "party", "tenant_header", "rooms",
                                          "party_header", "lease_seconds", "customers"})));
    TenantConfig tenant;
    if (!table.contains("name")) return At(table, "this tenant has no name");
    SORDINO_TRY(ReadName(table, "name", tenant.name));
    tenant.party = tenant.name;
    SORDINO_TRY(ReadName(table, "party", tenant.party));
    SORDINO_TRY(ReadPolicy(table, tenant.share, tenant.policy));
    SORDINO_TRY(ReadGateway(table, tenant));
    SORDINO_TRY(CheckName(*table.get("name"), tenant));

    const toml::node* keys = table.get("key_sha256");
    if (!keys) {
      return At(table,
                fmt::format("tenant {:?} has no key_sha256; write [] for no keys", tenant.name));
    }
    SORDINO_TRY(ReadHashes(*keys, "key_sha256", [&](const KeyHash& hash, const auto& at) -> Status {
      if (const auto [owner, is_new] = owners_.emplace(hash, tenant.name); !is_new) {
        return At(at, fmt::format("this key already belongs to tenant {:?}", owner->second));
      }
      tenant.keys.push_back(hash);
      return {};
    }));
    tenants_.push_back(std::move(tenant));
    return {};
  }

  Status CheckName(const toml::node& at, const TenantConfig& tenant) const {
    const auto is_under = [](const TenantConfig& one, const TenantConfig& other) {
      return other.gateway && one.name.starts_with(other.name + "/");
    };
    for (const TenantConfig& other : tenants_) {
      if (other.name == tenant.name) {
        return At(at, fmt::format("there is already a tenant named {:?}", tenant.name));
      }
      if (is_under(tenant, other) || is_under(other, tenant)) {
        return At(at, fmt::format("{:?} and {:?} collide: GATEWAY/NAME is a gateway's customer",
                                  other.name, tenant.name));
      }
    }
    return {};
  }

  Status ReadPolicy(const toml::table& table, Share& share, Policy& policy) const {
    if (const toml::node* node = table.get("share")) {
      SORDINO_ASSIGN(const std::string name, ReadString(*node, "share"));
      const Result<Share> parsed = ParseShare(name);
      if (!parsed.ok()) return At(*node, parsed.error().message);
      share = *parsed;
    }
    if (const toml::node* node = table.get("cache_mode")) {
      const auto* found = std::ranges::find(kCacheModes, node->value_or(std::string_view()));
      if (found == kCacheModes.end())
        return At(*node, R"(cache_mode must be "auto", "exact" or "off")");
      policy.cache_mode = static_cast<CacheMode>(found - kCacheModes.begin());
    }
    SORDINO_TRY(ReadFlag(table, "salt_by_user", policy.salt_by_user));
    SORDINO_TRY(ReadCount(table, "max_age_seconds", policy.max_age_seconds));
    SORDINO_TRY(ReadCount(table, "requests_per_minute", policy.requests_per_minute));
    SORDINO_TRY(ReadCount(table, "tokens_per_minute", policy.tokens_per_minute));
    return ReadCount(table, "max_concurrent", policy.max_concurrent);
  }

  Status ReadGateway(const toml::table& table, TenantConfig& tenant) const {
    if (!table.contains("tenant_header")) {
      for (const char* key : {"rooms", "party_header", "lease_seconds", "customers"}) {
        if (table.contains(key))
          return At(*table.get(key), fmt::format("{} needs tenant_header", key));
      }
      return {};
    }
    Gateway& gateway = tenant.gateway.emplace();
    SORDINO_TRY(ReadName(table, "tenant_header", gateway.tenant_header));
    SORDINO_TRY(ReadName(table, "party_header", gateway.party_header));
    SORDINO_TRY(ReadCount(table, "lease_seconds", gateway.lease_seconds));
    SORDINO_TRY(ReadCount(table, "rooms", gateway.rooms));
    if (gateway.rooms > kMaxRooms) {
      return At(*table.get("rooms"), fmt::format("rooms must be at most {}", kMaxRooms));
    }
    const toml::node* customers = table.get("customers");
    if (!customers) return {};
    constexpr std::string_view kCustomerShape =
        "each customer must be a [tenants.customers.NAME] table";
    if (!customers->is_table()) return At(*customers, kCustomerShape);
    for (const auto& [name, node] : *customers->as_table()) {
      if (!node.is_table()) return At(node, kCustomerShape);
      SORDINO_TRY(CheckKeys(*node.as_table(), " in a customer", WithPolicyKeys({})));
      Customer& customer = gateway.customers[std::string(name)] = {tenant.share, tenant.policy};
      SORDINO_TRY(ReadPolicy(*node.as_table(), customer.share, customer.policy));
    }
    return {};
  }

  std::vector<TenantConfig> tenants_;
  std::map<KeyHash, std::string> owners_;
};

}  // namespace

Result<std::vector<TenantConfig>> ReadTenants(const ConfigReader& reader, const toml::node& node) {
  return TenantsParser(reader).Parse(node);
}

}  // namespace sordino
