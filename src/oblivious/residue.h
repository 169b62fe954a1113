// Arithmetic modulo 2^61 - 1, for polynomial hashes.
#pragma once

#include <cstdint>

#include "oblivious/mask.h"

namespace sordino::ct {

constexpr unsigned kPrimeBits = 61;
constexpr uint64_t kPrime = (uint64_t{1} << kPrimeBits) - 1;

using Residue = Secret<uint64_t>;

// a * b + c, for operands up to kPrime.
inline Residue MultiplyAdd(Residue a, Residue b, Residue c) {
  const __uint128_t whole = __uint128_t{a.raw()} * b.raw() + c.raw();
  Residue sum =
      (static_cast<uint64_t>(whole) & kPrime) + static_cast<uint64_t>(whole >> kPrimeBits);
  sum = (sum & kPrime) + (sum >> kPrimeBits);
  return Select(Less(sum, kPrime), sum, sum - kPrime);
}

}  // namespace sordino::ct
