#include "oblivious/bit_stream.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "oblivious/expand.h"
#include "support/cpu_classes.h"
#include "support/reveal.h"

namespace sordino::ct {
namespace {

using Flags = std::vector<uint8_t>;

Flags RandomFlags(std::mt19937& random, size_t size, unsigned percent) {
  Flags flags(size);
  for (uint8_t& flag : flags) flag = random() % 100 < percent;
  return flags;
}

Flags Reversed(const Flags& flags) { return {flags.rbegin(), flags.rend()}; }

TEST(BitStream, RunsCarryAcrossWords) {
  std::mt19937 random(1);
  for (size_t size = 1; size < 400; ++size) {
    const Flags seeds = RandomFlags(random, size, size % 2 ? 2 : 50);
    const Flags runs = RandomFlags(random, size, 98);
    Flags extended(size), thirds(size);
    for (size_t i = 0, members = 0; i < size; ++i) {
      extended[i] = seeds[i] || (i > 0 && runs[i] && extended[i - 1]);
      members = runs[i] ? members + seeds[i] : 0;
      thirds[i] = seeds[i] && members % 3 == 1;
    }
    const auto in = [](const Flags& flags) { return BitStream(Classify(flags), 0); };
    const auto out = [&](const BitStream& stream) { return PeekAll(stream.ToBytes(size)); };
    ASSERT_EQ(out(ExtendForward(in(seeds), in(runs))), extended);
    ASSERT_EQ(out(ExtendBackward(in(Reversed(seeds)), in(Reversed(runs)))), Reversed(extended));
    ASSERT_EQ(out(EveryThird(in(seeds)&in(runs), in(runs))), thirds);
  }
}

TEST(Expand, MovesEachValueByItsDistance) {
  std::mt19937 random(2);
  for (uint32_t size = 1; size < 300; ++size) {
    const Flags taken = RandomFlags(random, size, random() % 100);
    std::vector<uint32_t> values(size), distances(size), expected(size);
    for (uint32_t i = 0, count = 0; i < size; ++i) {
      if (!taken[i]) continue;
      expected[i] = values[count] = random();
      distances[count] = i - count;
      ++count;
    }
    ForEachCpuClass([&] {
      auto moved = Classify(values);
      Expand(moved, Classify(distances), std::ranges::max(distances));
      ASSERT_EQ(PeekAll(moved), expected);
    });
  }
}

}  // namespace
}  // namespace sordino::ct
