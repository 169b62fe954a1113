// The ways in which vocabularies write bytes as text. For public text only.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sordino::tokenizer {

constexpr std::string_view kSpaceMark = "\xE2\x96\x81";  // U+2581

// GPT-2's way, a printable character for each byte. Nothing if `token` has another character.
std::optional<std::string> FromByteLevel(std::string_view token);

// The byte of a token such as <0x0A>.
std::optional<uint8_t> FromByteToken(std::string_view token);

std::string MarksToSpaces(std::string_view token);

// Whether valid UTF-8 can hold this byte.
constexpr bool OccursInUtf8(unsigned byte) { return byte < 0xC0 || (byte >= 0xC2 && byte <= 0xF4); }

}  // namespace sordino::tokenizer
