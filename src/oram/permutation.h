// A secret permutation that is computed and not stored, so that applying it touches no table.
#pragma once

#include <span>
#include <vector>

#include "oram/blocks.h"

namespace sordino::oram {

// A Feistel network of ten rounds over a mixed radix, as in NIST's FF1. Each round's function is
// AES-128, with all its round keys from the system's CSPRNG.
class Permutation {
 public:
  static constexpr size_t kRounds = 10;
  static constexpr size_t kAesKeys = 11;

  // Of `least` numbers or slightly more, up to 2^20. Call Rekey before Apply.
  explicit Permutation(size_t least);

  // A multiple of 8.
  size_t size() const { return size_t{highs_} << low_bits_; }

  void Rekey();

  // Each value is below size(). Reveals: their number.
  void Apply(std::span<Index> values) const;

 private:
  unsigned low_bits_;
  uint32_t highs_;
  SecretText keys_;  // [kRounds][kAesKeys][16]
};

}  // namespace sordino::oram
