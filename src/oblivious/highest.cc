#include "oblivious/highest.h"

#include "oblivious/mask.h"

namespace sordino::ct {

using Word = Secret<uint32_t>;

SecretText FlagHighest(std::span<const Word> values, uint32_t count) {
  const auto count_above = [&](Word threshold) {
    Word above;
    for (const Word value : values) above += Less(threshold, value).Bit<uint32_t>();
    return above;
  };
  // The lowest value that is flagged, found bit by bit.
  Word lowest;
  for (uint32_t bit = 1U << 31U; bit != 0; bit /= 2) {
    lowest = Select(Less(count_above((lowest | bit) - 1), count), lowest, lowest | bit);
  }
  Word ties_left = Word(count) - count_above(lowest);
  SecretText flags;
  for (const Word value : values) {
    const Mask takes_tie = Equal(value, lowest) & ~Equal(ties_left, 0);
    ties_left -= takes_tie.Bit<uint32_t>();
    flags.push_back((Less(lowest, value) | takes_tie).Bit<uint8_t>());
  }
  return flags;
}

}  // namespace sordino::ct
