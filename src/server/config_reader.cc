#include "server/config_reader.h"

#include <fmt/ranges.h>
#include <sodium.h>

#include <algorithm>

namespace sordino {

Status ConfigReader::CheckKeys(const toml::table& table, std::string_view place,
                               const Names& known) const {
  for (const auto& [key, value] : table) {
    if (std::ranges::count(known, key.str()) == 0) {
      return At(key, fmt::format("unknown key {:?}{}; the keys are {}", key.str(), place,
                                 fmt::join(known, ", ")));
    }
  }
  return {};
}

Status ConfigReader::ReadCount(const toml::table& table, std::string_view key,
                               size_t& count) const {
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

Status ConfigReader::ReadFlag(const toml::table& table, std::string_view key, bool& flag) const {
  const toml::node* node = table.get(key);
  if (!node) return {};
  if (!node->is_boolean()) return At(*node, fmt::format("{} must be true or false", key));
  flag = node->as_boolean()->get();
  return {};
}

Status ConfigReader::ReadName(const toml::table& table, std::string_view key,
                              std::string& name) const {
  const toml::node* node = table.get(key);
  if (!node) return {};
  SORDINO_ASSIGN(name, ReadString(*node, key));
  if (IsValidName(name)) return {};
  return At(*node, fmt::format("{} must not be empty or hold control characters", key));
}

Result<std::string> ConfigReader::ReadString(const toml::node& node, std::string_view key) const {
  if (!node.is_string()) return At(node, fmt::format("{} must be a string", key));
  return node.as_string()->get();
}

Result<std::vector<std::string>> ConfigReader::ReadStrings(const toml::node& node,
                                                           std::string_view key) const {
  if (!node.is_array()) return At(node, fmt::format("{} must be a list of strings", key));
  std::vector<std::string> strings;
  for (const toml::node& item : *node.as_array()) {
    SORDINO_ASSIGN(strings.emplace_back(), ReadString(item, fmt::format("each of {}", key)));
  }
  return strings;
}

Status ConfigReader::ReadHashes(
    const toml::node& node, std::string_view key,
    const std::function<Status(const KeyHash&, const toml::node&)>& take) const {
  const auto read = [&](const toml::node& one) -> Status {
    const std::string_view hex = one.value_or(std::string_view());
    KeyHash hash;
    if (hex.size() != 2 * hash.size() ||
        sodium_hex2bin(hash.data(), hash.size(), hex.data(), hex.size(), nullptr, nullptr,
                       nullptr) != 0) {
      return At(one,
                fmt::format("{} must be a key's SHA-256 in 64 hex digits, or a list of them", key));
    }
    return take(hash, one);
  };
  if (!node.is_array()) return read(node);
  for (const toml::node& one : *node.as_array()) SORDINO_TRY(read(one));
  return {};
}

}  // namespace sordino
