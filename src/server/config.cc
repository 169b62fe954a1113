#include "server/config.h"

#include <fmt/ranges.h>
#include <sodium.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <map>
#include <set>

#include "base/files.h"

namespace sordino {
namespace {

// In the order of Share.
constexpr std::array<std::string_view, 4> kShareNames = {"none", "declared", "own", "detected"};

using Names = std::initializer_list<std::string_view>;

bool Contains(Names names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// Errors never quote key_sha256, which may be a bearer key pasted by mistake.
class Parser {
 public:
  explicit Parser(std::string_view file_name) : file_name_(file_name) {}

  Result<Config> Parse(std::string_view text) && {
    toml::table root;
    try {
      root = toml::parse(text);
    } catch (const toml::parse_error& error) {
      std::string cause(error.description());
      std::ranges::replace_if(cause, [](unsigned char c) { return c < ' '; }, ' ');
      return At(error, cause);
    }
    SORDINO_TRY(CheckKeys(root, "", {"sharing", "detect", "tenants"}, {"allow_grammars", "store"}));
    if (const toml::node* sharing = root.get("sharing")) SORDINO_TRY(ReadSharing(*sharing));
    if (const toml::node* detect = root.get("detect")) SORDINO_TRY(ReadDetect(*detect));
    if (const toml::node* tenants = root.get("tenants")) {
      if (!tenants->is_array()) return At(*tenants, kTenantsShape);
      for (const toml::node& tenant : *tenants->as_array()) SORDINO_TRY(ReadTenant(tenant));
    }
    return std::move(config_);
  }

 private:
  static constexpr std::string_view kTenantsShape = "each tenant must be a [[tenants]] table";

  template <typename Located>
  Error At(const Located& where, std::string_view cause) const {
    return Fail("{}:{}: {}", file_name_, where.source().begin.line, cause);
  }

  Status CheckKeys(const toml::table& table, std::string_view place, Names known,
                   Names unsupported) const {
    for (const auto& [key, value] : table) {
      if (Contains(unsupported, key.str())) {
        return At(key, fmt::format("{:?}{} is not supported by this version", key.str(), place));
      }
      if (!Contains(known, key.str())) {
        return At(key, fmt::format("unknown key {:?}{}; the keys are {}", key.str(), place,
                                   fmt::join(known, ", ")));
      }
    }
    return {};
  }

  Status ReadSharing(const toml::node& node) {
    const toml::table* sharing = node.as_table();
    if (!sharing) return At(node, "sharing must be a table: [sharing]");
    SORDINO_TRY(CheckKeys(*sharing, " in [sharing]",
                          {"recompute", "quorum", "lifetime_seconds", "min_segment_tokens"}, {}));
    SORDINO_TRY(ReadCount(*sharing, "quorum", config_.quorum));
    SORDINO_TRY(ReadCount(*sharing, "lifetime_seconds", config_.lifetime_seconds));
    SORDINO_TRY(ReadCount(*sharing, "min_segment_tokens", config_.min_segment_tokens));
    const toml::node* recompute = sharing->get("recompute");
    if (!recompute || recompute->value<std::string_view>() == "auto") return {};
    if (recompute->is_number()) config_.recompute = recompute->value<double>();
    if (config_.recompute >= 0.0 && config_.recompute <= 1.0) return {};
    return At(*recompute, R"(recompute must be "auto" or a number from 0.0 to 1.0)");
  }

  Status ReadCount(const toml::table& table, std::string_view key, size_t& count) const {
    constexpr int64_t kMost = 1'000'000'000;
    const toml::node* node = table.get(key);
    if (!node) return {};
    const std::optional<int64_t> value = node->value_exact<int64_t>();
    if (!(value >= 1 && value <= kMost)) {
      return At(*node, fmt::format("{} must be a whole number from 1 to {}", key, kMost));
    }
    count = *value;
    return {};
  }

  Status ReadDetect(const toml::node& node) {
    const toml::table* table = node.as_table();
    if (!table) return At(node, "detect must be a table: [detect]");
    SORDINO_TRY(CheckKeys(
        *table, " in [detect]",
        {"model", "types", "patterns", "words", "strict", "presidio_url", "presidio_timeout"}, {}));
    DetectOptions& options = config_.detect;
    for (const auto& [key, value] : *table) {
      if (key == "model" || key == "presidio_url") {
        std::string& text = key == "model" ? options.model : options.presidio_url;
        SORDINO_ASSIGN(text, ReadString(value, key));
      } else if (key == "types") {
        SORDINO_ASSIGN(options.types, ReadStrings(value, key));
        if (options.types.empty()) return At(value, "types is empty; leave it out for all");
      } else if (key == "words") {
        SORDINO_ASSIGN(options.words, ReadStrings(value, key));
      } else if (key == "patterns") {
        if (!value.is_table()) return At(value, "patterns must be a table: { name = 'pattern' }");
        for (const auto& [name, pattern] : *value.as_table()) {
          SORDINO_ASSIGN(options.patterns[std::string(name)], ReadString(pattern, "a pattern"));
        }
      } else if (key == "strict") {
        if (!value.is_boolean()) return At(value, "strict must be true or false");
        options.strict = value.as_boolean()->get();
      } else {
        const double seconds = value.is_number() ? value.value_or(0.0) : 0.0;
        if (!(seconds >= 0.001 && seconds <= 600)) {
          return At(value, "presidio_timeout must be a number of seconds from 0.001 to 600");
        }
        options.presidio_timeout = std::chrono::milliseconds(std::llround(seconds * 1000));
      }
    }
    return {};
  }

  Status ReadTenant(const toml::node& node) {
    const toml::table* table = node.as_table();
    if (!table) return At(node, kTenantsShape);
    SORDINO_TRY(CheckKeys(*table, " in [[tenants]]", {"name", "key_sha256", "share", "party"},
                          {"tenant_header", "rooms", "party_header"}));
    TenantConfig tenant;

    const toml::node* name = table->get("name");
    if (!name) return At(node, "this tenant has no name");
    SORDINO_ASSIGN(tenant.name, ReadName(*name, "name"));
    if (!names_.insert(tenant.name).second) {
      return At(*name, fmt::format("there is already a tenant named {:?}", tenant.name));
    }

    const toml::node* party = table->get("party");
    SORDINO_ASSIGN(tenant.party, party ? ReadName(*party, "party") : tenant.name);

    if (const toml::node* share = table->get("share")) {
      if (!share->is_string()) return At(*share, "share must be a string");
      const Result<Share> parsed = ParseShare(share->as_string()->get());
      if (!parsed.ok()) return At(*share, parsed.error().message);
      tenant.share = *parsed;
    }

    const toml::node* keys = table->get("key_sha256");
    if (!keys) {
      return At(node,
                fmt::format("tenant {:?} has no key_sha256; write [] for no keys", tenant.name));
    }
    if (const toml::array* list = keys->as_array()) {
      for (const toml::node& key : *list) SORDINO_TRY(ReadKey(key, tenant));
    } else {
      SORDINO_TRY(ReadKey(*keys, tenant));
    }
    config_.tenants.push_back(std::move(tenant));
    return {};
  }

  Result<std::string> ReadString(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) return At(node, fmt::format("{} must be a string", key));
    return node.as_string()->get();
  }

  Result<std::vector<std::string>> ReadStrings(const toml::node& node, std::string_view key) const {
    if (!node.is_array()) return At(node, fmt::format("{} must be a list of strings", key));
    std::vector<std::string> strings;
    for (const toml::node& item : *node.as_array()) {
      SORDINO_ASSIGN(strings.emplace_back(), ReadString(item, fmt::format("each of {}", key)));
    }
    return strings;
  }

  Result<std::string> ReadName(const toml::node& node, std::string_view key) const {
    SORDINO_ASSIGN(std::string name, ReadString(node, key));
    if (!IsValidName(name)) {
      return At(node, fmt::format("{} must not be empty or hold control characters", key));
    }
    return name;
  }

  Status ReadKey(const toml::node& node, TenantConfig& tenant) {
    const std::string_view hex = node.value_or(std::string_view());
    KeyHash hash;
    if (hex.size() != 2 * hash.size() ||
        sodium_hex2bin(hash.data(), hash.size(), hex.data(), hex.size(), nullptr, nullptr,
                       nullptr) != 0) {
      return At(node, "key_sha256 must be a key's SHA-256 in 64 hex digits, or a list of them");
    }
    if (const auto [owner, is_new] = owners_.emplace(hash, tenant.name); !is_new) {
      return At(node, fmt::format("this key already belongs to tenant {:?}", owner->second));
    }
    tenant.keys.push_back(hash);
    return {};
  }

  std::string_view file_name_;
  Config config_;
  std::set<std::string> names_;
  std::map<KeyHash, std::string> owners_;
};

}  // namespace

Result<Config> ReadConfig(const std::filesystem::path& path) {
  SORDINO_ASSIGN(const std::string text, ReadFile(path));
  return ParseConfig(text, path.string());
}

Result<Config> ParseConfig(std::string_view text, std::string_view file_name) {
  return Parser(file_name).Parse(text);
}

bool IsValidName(std::string_view name) {
  return !name.empty() &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' ' || c == '\x7f'; });
}

Result<Share> ParseShare(std::string_view name) {
  const auto* found = std::ranges::find(kShareNames, name);
  if (found != kShareNames.end()) return static_cast<Share>(found - kShareNames.begin());
  return Fail("share {:?} is unknown; use one of {}", name, fmt::join(kShareNames, ", "));
}

std::string_view ShareName(Share share) { return kShareNames[static_cast<size_t>(share)]; }

}  // namespace sordino
