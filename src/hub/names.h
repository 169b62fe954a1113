// Which names, from the user or from the hub, may become part of a path or a URL.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sordino::hub {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

// "owner/model" or "model", by the hub's rules.
bool IsRepositoryName(std::string_view name);

// A relative path that stays below the folder that it is joined to.
bool StaysInFolder(std::string_view path);

// In lower case.
bool IsHex(std::string_view text, size_t digits);

inline bool IsCommit(std::string_view text) { return IsHex(text, kSha1Digits); }

// Percent-encodes all but letters, digits, "-._~" and the characters of `kept`.
std::string EscapeForUrl(std::string_view text, std::string_view kept = "");

}  // namespace sordino::hub
