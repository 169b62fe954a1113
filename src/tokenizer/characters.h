// The classes of a text's characters, as sets of positions.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "oblivious/bit_stream.h"
#include "tokenizer/cells.h"

namespace sordino::tokenizer {

// As regular expressions have them.
enum class Class : unsigned {
  kLetter,  // \p{L}
  kUpper,   // \p{Lu} and \p{Lt}
  kLower,   // \p{Ll}
  kMark,    // \p{M}
  kNumber,  // \p{N}
  kSpace,   // \s
  kWord,    // \w
  kDigit,   // What the Digits pre-tokenizer splits off: \p{N} of a later Unicode.
};

// A character's set has all its bytes. Added tokens and gaps are in no set.
//
// Reveals: the number of cells.
class Characters {
 public:
  explicit Characters(std::span<const Cell> cells);

  // Builds the table that all instances share, which otherwise the first one does.
  static void Prepare();

  size_t size() const { return classes_.size(); }
  const ct::BitStream& text() const { return text_; }
  // The first byte of each character.
  const ct::BitStream& leads() const { return leads_; }

  ct::BitStream Of(Class wanted) const;
  ct::BitStream Byte(uint8_t byte) const;
  // An ASCII letter in either case.
  ct::BitStream EitherCase(char letter) const;

  // The characters whose first byte is in `positions`.
  ct::BitStream Whole(const ct::BitStream& positions) const;
  // The characters that one of `next` follows.
  ct::BitStream FollowedBy(const ct::BitStream& next) const;

 private:
  ct::BitStream Matching(uint8_t byte, uint8_t ignored_bits) const;

  SecretText classes_;                 // A bit for each Class, at the leads.
  std::array<ct::BitStream, 8> bits_;  // Of the bytes.
  ct::BitStream text_;
  ct::BitStream continuations_;
  ct::BitStream leads_;
};

}  // namespace sordino::tokenizer
