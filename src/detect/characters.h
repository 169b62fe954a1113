// A text with one secret word for each character, which is how the rules read it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "oblivious/mask.h"
#include "oblivious/secret.h"

namespace sordino::detect {

// A code point, and above it a bit for each Property. Zero is no character.
using Character = Secret<uint32_t>;

constexpr unsigned kCodePointBits = 21;
constexpr uint32_t kMaxCodePoint = 0x10FFFF;

enum Property : unsigned {
  kPresent = kCodePointBits,
  kLetter,
  kUpper,
  kLower,
  kMark,
  kNumber,
  kSpace,
  kUnspaced,  // A letter of a script without spaces between its words, such as Chinese or Thai.
  kWord,      // Any other letter, a mark, a digit or "_".
};

// A bit for each Property of a public code point.
uint32_t PropertiesOf(int32_t code_point);

inline ct::Mask Has(Character character, Property property) {
  return ct::Mask::FromBit(character >> property);
}

// Closes up the places that `keep` marks, and opens them again.
//
// Reveals: the number of places, kept or not.
class Selection {
 public:
  explicit Selection(SecretText keep);

  // The kept values, and then zeros.
  template <typename T>
  std::vector<Secret<T>> Gather(std::vector<Secret<T>> values) const;
  // The reverse, with zeros at the other places.
  SecretText Scatter(SecretView gathered) const;

 private:
  SecretText keep_;
  std::vector<Secret<uint32_t>> gaps_before_;  // Of each kept place.
  Secret<uint32_t> kept_;
};

// The number of characters is secret, so there are as many places as the text has bytes.
//
// Reveals: that number.
class Characters {
 public:
  // Takes valid UTF-8.
  explicit Characters(SecretView text);

  // Builds the table that all instances share, which otherwise the first one does.
  static void Prepare();

  std::span<const Character> all() const { return characters_; }

  // Between a label for each byte and one for each character, whose first byte counts.
  SecretText FromBytes(SecretText labels) const;
  SecretText ToBytes(SecretView labels) const;

 private:
  SecretText is_lead_;
  Selection leads_;
  std::vector<Character> characters_;
};

}  // namespace sordino::detect
