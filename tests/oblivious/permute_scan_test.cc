#include "oblivious/permute_scan.h"

#include <gtest/gtest.h>

#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino::ct {
namespace {

ScanTable RandomTable(std::mt19937& random, size_t rows, size_t width) {
  ScanTable table(rows, width);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < width; ++column) table.at(row, column) = random();
  }
  return table;
}

std::vector<uint32_t> RandomNumbers(std::mt19937& random, size_t count, size_t first, size_t end) {
  std::vector<uint32_t> numbers(count);
  for (uint32_t& number : numbers) number = first + random() % (end - first);
  return numbers;
}

TEST(ScanTable, GivesEachQueryItsRow) {
  std::mt19937 random(1);
  for (const size_t rows : {1, 17, 128, 129, 3000, 16385, 40000}) {
    for (const size_t count : {64, 320, 1088, 2048, 4096, 4672}) {
      ScanTable table = RandomTable(random, rows, 1 + random() % 20);
      // Spread out, and crowded at either end.
      for (const auto& [first, end] :
           {std::pair<size_t, size_t>{0, rows}, {0, 1}, {rows - 1, rows}}) {
        const std::vector<uint32_t> queries = RandomNumbers(random, count, first, end);
        std::vector<uint8_t> expected;
        for (size_t column = 0; column < table.width(); ++column) {
          for (const uint32_t query : queries) expected.push_back(table.at(query, column));
        }
        ForEachCpuClass([&] {
          SecretText columns(expected.size());
          table.LookUp(Classify(queries), columns);
          EXPECT_TRUE(PeekAll(columns) == expected) << rows << " rows, " << count << " queries";
        });
      }
    }
  }
}

TEST(WordTable, AQueryOutOfRangeSpoilsNoOther) {
  std::mt19937 random(2);
  const std::vector<uint32_t> values = RandomNumbers(random, 70000, 0, UINT32_MAX);
  const WordTable table(values);
  std::vector<uint32_t> queries = RandomNumbers(random, 5001, 0, 2 * values.size());
  queries[7] = UINT32_MAX;
  ForEachCpuClass([&] {
    const std::vector<uint32_t> found = PeekAll(table.LookUp(Classify(queries)));
    ASSERT_EQ(found.size(), queries.size());
    for (size_t i = 0; i < queries.size(); ++i) {
      if (queries[i] < values.size()) {
        ASSERT_EQ(found[i], values[queries[i]]);
      }
    }
  });
}

TEST(ScanTableTaint, NothingDependsOnTheQueries) {
  std::mt19937 random(3);
  ScanTable table = RandomTable(random, 20000, 9);
  for (const size_t count : {64, 4096}) {
    const auto queries = Classify(RandomNumbers(random, count, 0, table.rows()));
    SecretText columns(count * table.width());
    EXPECT_EQ(CountLeaks([&] { table.LookUp(queries, columns); }), 0);
    EXPECT_TRUE(IsTainted(columns));
    EXPECT_GT(CountLeaks([&] { columns[0] = table.at(queries[0].raw(), 0); }), 0);
  }
}

}  // namespace
}  // namespace sordino::ct
