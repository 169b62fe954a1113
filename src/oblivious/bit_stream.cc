#include "oblivious/bit_stream.h"

#include <cstring>
#include <ranges>
#include <utility>

#include "base/numbers.h"

namespace sordino::ct {
namespace {

using Word = Secret<uint64_t>;

// Extends `seeds` within one word, doubling the distance covered at each step.
template <typename Shift>
Word Extend(Word seeds, Word through, Shift shift) {
  for (unsigned distance = 1; distance < 64; distance *= 2) {
    seeds |= through & shift(seeds, distance);
    through &= shift(through, distance);
  }
  return seeds;
}

// A number modulo three at each position.
struct Residues {
  Word ones, twos;

  void Add(Word other_ones, Word other_twos) {
    const Word mixed = (ones | other_twos) ^ (twos | other_ones);
    *this = {(twos | other_twos) ^ mixed, (ones | other_ones) ^ mixed};
  }
};

}  // namespace

BitStream::BitStream(size_t size) : words_(DivideUp(size, kWordBits)) {}

BitStream::BitStream(SecretView bytes, unsigned bit) : BitStream(bytes.size()) {
  size_t i = 0;
  for (; i + 8 <= bytes.size(); i += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, Raw(&bytes[i]), sizeof eight);
    // The product lines the eight bits up in its top byte.
    const Word bits = ((Word(eight) >> bit) & 0x0101010101010101) * 0x0102040810204080 >> 56;
    words_[i / kWordBits] |= bits << i % kWordBits;
  }
  for (; i < bytes.size(); ++i) AddIf(Mask::FromBit(bytes[i] >> bit), i);
}

SecretText BitStream::ToBytes(size_t size) const {
  SecretText bytes(RoundUp(size, 8));
  for (size_t i = 0; i < size; i += 8) {
    Word eight = words_[i / kWordBits] >> i % kWordBits & 0xFF;
    eight = (eight | eight << 28) & 0x0000000F0000000F;
    eight = (eight | eight << 14) & 0x0003000300030003;
    eight = (eight | eight << 7) & 0x0101010101010101;
    std::memcpy(Raw(&bytes[i]), &eight, sizeof eight);
  }
  bytes.resize(size);
  return bytes;
}

BitStream operator&(BitStream a, const BitStream& b) {
  for (size_t i = 0; i < a.words_.size(); ++i) a.words_[i] &= b.words_[i];
  return a;
}

BitStream operator|(BitStream a, const BitStream& b) {
  for (size_t i = 0; i < a.words_.size(); ++i) a.words_[i] |= b.words_[i];
  return a;
}

BitStream operator-(BitStream a, const BitStream& b) {
  for (size_t i = 0; i < a.words_.size(); ++i) a.words_[i] &= ~b.words_[i];
  return a;
}

BitStream After(BitStream stream) {
  Word previous;
  for (Word& word : stream.words_) previous = std::exchange(word, word << 1 | previous >> 63);
  return stream;
}

BitStream Before(BitStream stream) {
  Word next;
  for (Word& word : std::views::reverse(stream.words_)) {
    next = std::exchange(word, word >> 1 | next << 63);
  }
  return stream;
}

BitStream ExtendForward(BitStream seeds, const BitStream& through) {
  Word previous;
  for (size_t i = 0; i < seeds.words_.size(); ++i) {
    const Word carried = through.words_[i] & previous >> 63;
    previous = seeds.words_[i] = Extend(seeds.words_[i] | carried, through.words_[i],
                                        [](Word word, unsigned bits) { return word << bits; });
  }
  return seeds;
}

BitStream ExtendBackward(BitStream seeds, const BitStream& through) {
  Word next;
  for (size_t i = seeds.words_.size(); i-- > 0;) {
    const Word carried = through.words_[i] & next << 63;
    next = seeds.words_[i] = Extend(seeds.words_[i] | carried, through.words_[i],
                                    [](Word word, unsigned bits) { return word >> bits; });
  }
  return seeds;
}

BitStream EveryThird(BitStream members, const BitStream& runs) {
  Residues previous;
  for (size_t i = 0; i < members.words_.size(); ++i) {
    Word through = runs.words_[i];
    Residues counts{members.words_[i], 0};
    counts.Add(through & previous.ones >> 63, through & previous.twos >> 63);
    for (unsigned distance = 1; distance < 64; distance *= 2) {
      counts.Add(through & counts.ones << distance, through & counts.twos << distance);
      through &= through << distance;
    }
    members.words_[i] &= counts.ones;
    previous = counts;
  }
  return members;
}

}  // namespace sordino::ct
