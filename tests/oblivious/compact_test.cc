#include "oblivious/compact.h"

#include <gtest/gtest.h>

#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino {
namespace {

TEST(Compact, AgreesWithAPlainFilter) {
  ForEachCpuClass([] {
    std::mt19937 random(1);
    for (size_t count = 0; count < 300; ++count) {
      std::vector<uint32_t> values;
      std::vector<uint8_t> keep;
      std::vector<uint32_t> expected;
      for (size_t i = 0; i < count; ++i) {
        values.push_back(random());
        keep.push_back(random() % 8 < count % 9);
        if (keep.back()) expected.push_back(values.back());
      }
      auto secrets = Classify(values);
      ASSERT_EQ(Peek(ct::Compact(secrets, Classify(keep))), expected.size());
      expected.resize(count);
      ASSERT_EQ(PeekAll(secrets), expected);
    }
  });
}

TEST(CompactTaint, HidesTheGaps) {
  SecretText text = Classify("a.b..c");
  const SecretText keep = Classify(std::vector<uint8_t>{1, 0, 1, 0, 0, 1});
  EXPECT_EQ(CountLeaks([&] { ct::Compact(text, keep); }), 0);
  EXPECT_TRUE(IsTainted(text));

  // Control: a plain filter's write position follows the gaps.
  std::vector<uint8_t> filtered(keep.size() + 1);
  EXPECT_GT(CountLeaks([&] {
              volatile uint8_t* next = filtered.data();
              for (const SecretByte flag : keep) *(next += flag.raw()) = 1;
            }),
            0);
}

}  // namespace
}  // namespace sordino
