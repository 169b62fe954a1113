#include "hub/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace sordino::hub {
namespace {

bool IsPlain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '-' || c == '.';
}

bool AllParts(std::string_view path, bool (*is_valid)(std::string_view)) {
  return !path.empty() && std::ranges::all_of(std::views::split(path, '/'), [&](auto part) {
    return !part.empty() && is_valid({part.begin(), part.end()});
  });
}

}  // namespace

bool IsRepositoryName(std::string_view name) {
  return std::ranges::count(name, '/') <= 1 && AllParts(name, [](std::string_view part) {
           constexpr size_t kLongest = 96;
           const auto is_mark = [](char c) { return c == '.' || c == '-'; };
           // "--" stands for "/" in the cache.
           return part.size() <= kLongest && std::ranges::all_of(part, IsPlain) &&
                  !is_mark(part.front()) && !is_mark(part.back()) && part.find("--") == part.npos &&
                  part.find("..") == part.npos;
         });
}

bool StaysInFolder(std::string_view path) {
  return AllParts(path, [](std::string_view part) {
    return part != "." && part != ".." &&
           std::ranges::none_of(part, [](unsigned char c) { return c < ' ' || c == '\\'; });
  });
}

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string EscapeForUrl(std::string_view text, std::string_view kept) {
  std::string escaped;
  for (const char c : text) {
    if (IsPlain(c) || c == '~' || kept.find(c) != kept.npos) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

}  // namespace sordino::hub
