// A template's strings: secret UTF-8, each byte paired with its origin.
//
// Reveals: lengths in bytes, and nothing else unless a function says so.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chat/arena.h"
#include "chat/origin.h"
#include "oblivious/mask.h"

namespace sordino::jinja {

// A byte, and above it its Origin.
using Cell = Secret<uint16_t>;
using Word = Secret<uint32_t>;

inline Cell MakeCell(SecretByte byte, Origin origin) {
  return Cell(byte) | Cell(static_cast<uint8_t>(origin)) << 8;
}
inline SecretByte ByteOf(Cell cell) { return SecretByte(cell); }
inline SecretByte OriginOf(Cell cell) { return SecretByte(cell >> 8); }
inline Cell WithByte(Cell cell, SecretByte byte) { return (cell & 0xFF00) | Cell(byte); }

struct Text {
  std::span<const Cell> cells;
  bool is_public = false;  // Made only of literals and keys, which the host knows.

  size_t size() const { return cells.size(); }
  Text Part(size_t start, size_t count) const { return {cells.subspan(start, count), is_public}; }
};

Text PublicText(Arena& arena, std::string_view text, Origin origin = Origin::kTemplate);
// The bytes of a short public text. Refuses any other.
std::string Spelling(Text text);

Text Concatenate(Arena& arena, Text head, Text tail);

ct::Mask Equal(Arena& arena, Text a, Text b);
ct::Mask Less(Arena& arena, Text a, Text b);

// These change ASCII letters only.
enum class Case { kLower, kUpper, kCapitalized };
Text ChangeCase(Arena& arena, Text text, Case wanted);

// The words whose `keep` is not zero. Reveals: how many there are.
std::vector<Word> Keep(Arena& arena, std::vector<Word> words, SecretView keep);
// The cells in the low halves of `words`.
Text FromWords(Arena& arena, std::span<const Word> words);

// One line for an error, in which each run of bytes that are not the template's is a `*`.
// Reveals: that line.
std::string Redact(Arena& arena, Text text);

class TextBuilder {
 public:
  explicit TextBuilder(Arena& arena) : arena_(arena) {}

  void Add(Text text);
  void Add(SecretView bytes, Origin origin);
  void Add(std::string_view text, Origin origin = Origin::kTemplate) {
    Add(ct::View(text), origin);
  }

  std::span<const Cell> cells() const { return cells_; }
  Text Finish() const { return {arena_.Copy(cells())}; }

 private:
  Arena& arena_;
  std::vector<Cell> cells_;
};

}  // namespace sordino::jinja
