// Text on its way through the encoder's stages: one secret word for each byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "oblivious/compact.h"
#include "oblivious/mask.h"
#include "oblivious/secret.h"

namespace sordino::tokenizer {

using Word = Secret<uint32_t>;
using Words = std::vector<Word>;

// A byte of text with its flags, an added token, or zero: a gap. Added tokens and gaps part the
// text into stretches, which are encoded apart.
using Cell = Word;

constexpr unsigned kTextBit = 8;     // The low eight bits are a byte of text.
constexpr unsigned kLiteralBit = 9;  // No special token may cover it.
constexpr unsigned kStartBit = 10;   // No merge joins it to the byte before.
constexpr unsigned kAddedBit = 11;   // The bits from kIdShift up are a token's id.
constexpr unsigned kIdShift = 12;

inline ct::Mask Has(Word word, unsigned bit) { return ct::Mask::FromBit(word >> bit); }

// Masks for loops that should be vectorized, which ct::Mask prevents. Make it outside the loop. The
// optimizer does not know that its masks come from one bit, so it cannot branch on them.
class BitMasker {
 public:
  // All ones if the bit of `flags` is set, or else zero.
  Word operator()(Word flags, unsigned bit) const { return 0 - (flags >> bit & one_); }

  Word Select(Word flags, unsigned bit, Word yes, Word no) const {
    return no ^ ((yes ^ no) & (*this)(flags, bit));
  }

 private:
  uint32_t one_ = ct::Opaque(1U);
};

inline Cell TextCell(SecretByte byte) { return Cell(byte) | 1U << kTextBit; }
inline Cell AddedCell(Word id) { return id << kIdShift | 1U << kAddedBit; }
inline ct::Mask IsByte(Cell cell, uint8_t byte) {
  return ct::Equal(cell & ((2U << kTextBit) - 1), TextCell(byte));
}

// make(i) for each i below `size`.
template <typename Make>
auto Tabulate(size_t size, Make make) {
  std::vector<std::invoke_result_t<Make, size_t>> values(size);
  auto* __restrict value = values.data();
  for (size_t i = 0; i < size; ++i) value[i] = make(i);
  return values;
}

// Eight bits of each word, from bit `first` up.
inline SecretText BytesOf(std::span<const Word> words, unsigned first) {
  return Tabulate(words.size(), [=](size_t i) { return SecretByte(words[i] >> first); });
}

struct Text {
  size_t size() const { return cells.size(); }

  // Closes up the cells whose `keep` is not zero, and leaves gaps after them. Returns their number.
  Word Keep(SecretView keep) {
    if (!origins.empty()) ct::Compact(origins, keep);
    return ct::Compact(cells, keep);
  }

  void Resize(size_t size) {
    cells.resize(size);
    if (!origins.empty()) origins.resize(size);
  }

  Words cells;
  // For each cell, the place in the input that it came from. Empty if nobody asked.
  Words origins;
};

}  // namespace sordino::tokenizer
