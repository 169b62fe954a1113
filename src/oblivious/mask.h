// The scalar vocabulary of branch-free code: compare to get a Mask, and select by it.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "oblivious/secret.h"

namespace sordino {
namespace ct {

// Hides a value from the optimizer, which would turn masks back into branches.
template <std::integral T>
T Opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// A secret truth value.
class Mask {
 public:
  constexpr Mask() = default;
  constexpr explicit Mask(bool truth) : bits_(truth ? ~uint64_t{0} : 0) {}

  // True when the lowest bit is set.
  template <std::unsigned_integral T>
  static Mask FromBit(Secret<T> bit) {
    return FromBits(Opaque(uint64_t{0} - (bit.raw() & 1U)));
  }

  // All ones or zero.
  template <std::unsigned_integral T>
  Secret<T> Bits() const {
    return static_cast<T>(bits_);
  }
  // One or zero.
  template <std::unsigned_integral T>
  Secret<T> Bit() const {
    return static_cast<T>(bits_ & 1);
  }

  friend Mask operator&(Mask a, Mask b) { return FromBits(a.bits_ & b.bits_); }
  friend Mask operator|(Mask a, Mask b) { return FromBits(a.bits_ | b.bits_); }
  friend Mask operator^(Mask a, Mask b) { return FromBits(a.bits_ ^ b.bits_); }
  friend Mask operator~(Mask a) { return FromBits(~a.bits_); }
  Mask& operator&=(Mask other) { return *this = *this & other; }
  Mask& operator|=(Mask other) { return *this = *this | other; }

 private:
  static Mask FromBits(uint64_t bits) {
    Mask mask;
    mask.bits_ = bits;
    return mask;
  }

  uint64_t bits_ = 0;
};

// The second operand of each of these may be public.
template <typename T>
using Operand = std::type_identity_t<Secret<T>>;

template <std::unsigned_integral T>
Mask Equal(Secret<T> a, Operand<T> b) {
  return Mask::FromBit(Secret<uint64_t>(Opaque(uint64_t{a.raw() == b.raw()})));
}

template <std::unsigned_integral T>
Mask Less(Secret<T> a, Operand<T> b) {
  return Mask::FromBit(Secret<uint64_t>(Opaque(uint64_t{a.raw() < b.raw()})));
}

// low <= value <= high.
template <std::unsigned_integral T>
Mask InRange(Secret<T> value, Operand<T> low, Operand<T> high) {
  return ~Less(high - low, value - low);
}

template <std::unsigned_integral T>
Secret<T> Select(Mask mask, Secret<T> yes, Operand<T> no) {
  return (mask.Bits<T>() & yes) | ((~mask).template Bits<T>() & no);
}

inline Secret<float> Select(Mask mask, Secret<float> yes, Secret<float> no) {
  using Bits = Secret<uint32_t>;
  return std::bit_cast<Secret<float>>(
      Select(mask, std::bit_cast<Bits>(yes), std::bit_cast<Bits>(no)));
}

inline Mask Less(Secret<float> a, Secret<float> b) {
  return Mask::FromBit(Secret<uint64_t>(Opaque(uint64_t{a.raw() < b.raw()})));
}

// Reveals: both lengths.
inline Mask Equal(SecretView a, SecretView b) {
  if (a.size() != b.size()) return Mask(false);
  SecretByte difference;
  for (size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return Equal(difference, 0);
}

// Public text, for functions that take secret text.
inline SecretView View(std::string_view text) {
  return {reinterpret_cast<const SecretByte*>(text.data()), text.size()};
}

}  // namespace ct

inline bool Declassify(ct::Mask mask, Reveal why) {
  return Declassify(mask.Bit<uint32_t>(), why) != 0;
}

}  // namespace sordino
