#include "oblivious/sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"

namespace sordino::ct {
namespace {

TEST(SortByKey, SortsAnyNumberOfItemsWithTheirValues) {
  std::mt19937_64 random(1);
  ForEachCpuClass([&] {
    for (size_t count = 0; count < 5000; count += count < 300 ? 8 : 1016) {
      std::vector<uint64_t> keys(count);
      std::vector<uint64_t> values(2 * count);
      for (size_t i = 0; i < count; ++i) {
        keys[i] = random() >> (count % 16 == 0 ? 1 : 58);
        values[i] = ~keys[i];
        values[count + i] = 3 * keys[i];
      }
      auto secret_keys = Classify(keys);
      auto secret_values = Classify(values);
      SortByKey(secret_keys, secret_values);
      std::ranges::sort(keys);
      ASSERT_EQ(PeekAll(secret_keys), keys);
      for (size_t i = 0; i < count; ++i) {
        ASSERT_EQ(Peek(secret_values[i]), ~keys[i]);
        ASSERT_EQ(Peek(secret_values[count + i]), 3 * keys[i]);
      }
    }
  });
}

}  // namespace
}  // namespace sordino::ct
