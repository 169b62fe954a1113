#include "tokenizer/spelling.h"

#include <utf8proc.h>

#include <array>
#include <charconv>

namespace sordino::tokenizer {
namespace {

// Printable bytes stand for themselves. The 68 others take the code points from 256 on, in order.
constexpr auto kByteOfCharacter = [] {
  std::array<int, 256 + 68> bytes{};
  bytes.fill(-1);
  size_t spare = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[printable ? byte : spare++] = byte;
  }
  return bytes;
}();

}  // namespace

std::optional<std::string> FromByteLevel(std::string_view token) {
  std::string bytes;
  while (!token.empty()) {
    int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(token.data()),
                                         std::ssize(token), &character);
    if (length < 0 || character >= std::ssize(kByteOfCharacter) ||
        kByteOfCharacter[character] < 0) {
      return std::nullopt;
    }
    bytes += static_cast<char>(kByteOfCharacter[character]);
    token.remove_prefix(length);
  }
  return bytes;
}

std::optional<uint8_t> FromByteToken(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return byte;
}

std::string MarksToSpaces(std::string_view token) {
  std::string text(token);
  for (size_t at = 0; (at = text.find(kSpaceMark, at)) != std::string::npos;) {
    text.replace(at, kSpaceMark.size(), " ");
  }
  return text;
}

}  // namespace sordino::tokenizer
