// A secret text, laid out for the matcher.
#pragma once

#include <cstddef>

#include "base/cpu.h"
#include "oblivious/secret.h"
#include "tokenizer/key_tables.h"

namespace sordino::tokenizer {

// The matcher reads up to this many positions at once.
constexpr size_t kTilePositions = 4 * kMaxVectorBytes;

// Bytes with enough zeros on both sides for the matcher to read past their ends.
class Plane {
 public:
  explicit Plane(SecretView bytes);

  SecretByte* data() { return &bytes_[kMaxKeyBytes]; }
  const SecretByte* data() const { return &bytes_[kMaxKeyBytes]; }
  size_t size() const { return size_; }

 private:
  size_t size_;
  SecretText bytes_;
};

// For each position, how many ones in a row end there, up to kMaxKeyBytes. `flags` are 0 or 1.
//
// Reveals: their number.
Plane RunLengths(SecretView flags);

struct Haystack {
  Haystack(SecretView text, Plane text_rooms);

  size_t padded_size() const;

  Plane bytes;
  Plane repeats;  // The run lengths of the bytes that repeat.
  Plane rooms;    // A key that ends at a position may be up to this long.
};

}  // namespace sordino::tokenizer
