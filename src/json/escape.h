// JSON's escapes, for one secret byte.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "oblivious/mask.h"

namespace sordino::json {

constexpr size_t kMaxEscapeBytes = 6;

// Each control character that has a short escape, and its letter.
constexpr std::array<std::pair<uint8_t, uint8_t>, 5> kShortEscapes = {
    {{'\b', 'b'}, {'\f', 'f'}, {'\n', 'n'}, {'\r', 'r'}, {'\t', 't'}}};

struct Escaped {
  std::array<SecretByte, kMaxEscapeBytes> bytes;
  SecretByte length;
};

inline SecretByte HexDigit(SecretByte nibble) {
  return nibble + ct::Select<uint8_t>(ct::Less(nibble, 10), '0', 'a' - 10);
}

// How `byte` is written inside a string: as Python's json.dumps does without ensure_ascii.
inline Escaped Escape(SecretByte byte) {
  SecretByte letter = byte & (ct::Equal(byte, '"') | ct::Equal(byte, '\\')).Bits<uint8_t>();
  for (const auto& [control, name] : kShortEscapes) {
    letter |= ct::Equal(byte, control).Bits<uint8_t>() & name;
  }
  const ct::Mask is_short = ~ct::Equal(letter, 0);
  const ct::Mask is_control = ct::Less(byte, ' ');
  return {{ct::Select<uint8_t>(is_short | is_control, '\\', byte),
           ct::Select(is_short, letter, 'u'), '0', '0', HexDigit(byte >> 4), HexDigit(byte & 15)},
          ct::Select<uint8_t>(is_short, 2, ct::Select<uint8_t>(is_control, kMaxEscapeBytes, 1))};
}

}  // namespace sordino::json
