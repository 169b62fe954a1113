// A secret set of positions in a text, for rules that are worked out 64 positions at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "oblivious/mask.h"
#include "oblivious/secret.h"

namespace sordino::ct {

// The operands of an operation are equally long.
//
// Reveals: the length.
class BitStream {
 public:
  BitStream() = default;
  // No position.
  explicit BitStream(size_t size);
  // The positions whose byte has bit number `bit` set.
  BitStream(SecretView bytes, unsigned bit);

  Mask operator[](size_t position) const {
    return Mask::FromBit(words_[position / kWordBits] >> position % kWordBits);
  }
  void AddIf(Mask wanted, size_t position) {
    words_[position / kWordBits] |= wanted.Bit<uint64_t>() << position % kWordBits;
  }

  // One or zero for each of the first `size` positions.
  SecretText ToBytes(size_t size) const;

  friend BitStream operator&(BitStream a, const BitStream& b);
  friend BitStream operator|(BitStream a, const BitStream& b);
  // Those of `a` that are not in `b`.
  friend BitStream operator-(BitStream a, const BitStream& b);

  // The positions just after, or just before, those of `stream`.
  friend BitStream After(BitStream stream);
  friend BitStream Before(BitStream stream);

  // `seeds`, and the runs of `through` that directly follow, or precede, one of them.
  friend BitStream ExtendForward(BitStream seeds, const BitStream& through);
  friend BitStream ExtendBackward(BitStream seeds, const BitStream& through);

  // The first, fourth, seventh and so on of the `members` in each of the `runs`, which hold them
  // all.
  friend BitStream EveryThird(BitStream members, const BitStream& runs);

 private:
  static constexpr unsigned kWordBits = 64;

  std::vector<Secret<uint64_t>> words_;
};

}  // namespace sordino::ct
