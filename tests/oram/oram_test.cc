#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "oram/replica_pool.h"
#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino::oram {
namespace {

BlockTable Numbered(size_t blocks, size_t words) {
  BlockTable table(blocks, words);
  for (size_t word = 0; word < words; ++word) {
    std::iota(table.Plane(word).begin(), table.Plane(word).end(), word << 40 | 1);
  }
  return table;
}

// Of random indices, many of them repeated.
template <typename Reader>
void ExpectBlocks(Reader& reader, const BlockTable& table, size_t count, std::mt19937& random) {
  std::vector<uint32_t> indices(count);
  for (uint32_t& index : indices) index = random() % (1 + random() % table.blocks());
  std::vector<Word> blocks(count * table.words());
  reader.Read(Classify(indices), blocks);
  for (size_t i = 0; i < blocks.size(); ++i) {
    ASSERT_EQ(Peek(blocks[i]), table.Plane(i % table.words())[indices[i / table.words()]]);
  }
}

TEST(Permutation, IsOneToOneAndNewWithEachKey) {
  for (const size_t least : {2, 9, 1000, 70'001}) {
    Permutation permutation(least);
    std::vector<uint32_t> all(permutation.size());
    std::iota(all.begin(), all.end(), 0);
    const auto images = [&] {
      std::vector<Index> values = Classify(all);
      permutation.Apply(values);
      return PeekAll(values);
    };
    permutation.Rekey();
    const std::vector<uint32_t> first = images();
    ForEachCpuClass([&] { EXPECT_EQ(images(), first); });
    EXPECT_TRUE(std::ranges::equal(std::set(first.begin(), first.end()), all));
    permutation.Rekey();
    EXPECT_TRUE(least < 100 || images() != first);
  }
}

TEST(SqrtOram, GivesEachBlockAndReadsNoSlotTwice) {
  std::mt19937 random(1);
  ForEachCpuClass([&] {
    for (const auto [blocks, words] : {std::pair{1, 1}, {50, 2}, {777, 5}, {20'011, 2}}) {
      const BlockTable table = Numbered(blocks, words);
      SqrtOram oram(table);
      for (int epoch = 0; epoch < 3; ++epoch) {
        oram.Reshuffle();
        while (oram.accesses_left() > 3) {
          ExpectBlocks(oram, table, 1 + random() % oram.accesses_left(), random);
        }
        oram.Pad();
        EXPECT_EQ(std::set(oram.trace().begin(), oram.trace().end()).size(),
                  SqrtOram::EpochOf(blocks));
      }
    }
  });
}

TEST(ReplicaPool, ManyReadersOutlastItAndEachEpochIsWhole) {
  const BlockTable table = Numbered(3000, 2);
  std::atomic<size_t> epochs = 0;
  const auto check = [&](const SqrtOram& spent) {
    EXPECT_EQ(spent.trace().size(), SqrtOram::EpochOf(3000));
    ++epochs;
  };
  ReplicaPool pool(table, {.builders = 2, .on_spent = check});
  std::vector<std::jthread> readers;
  for (uint32_t seed = 0; seed < 8; ++seed) {
    readers.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 10; ++i) ExpectBlocks(*pool.Open(), table, 900, random);
    });
  }
  readers.clear();
  EXPECT_EQ(epochs, 8 * 10 * 6);
  EXPECT_EQ(pool.replicas(), 2);
}

TEST(ReplicaPool, SizesItselfForItsBurstAndItsReadersPace) {
  const BlockTable table = Numbered(3000, 2);
  std::atomic<double> pace = 0;
  ReplicaPool pool(table, {5 * SqrtOram::EpochOf(3000), [&] { return pace.load(); }, 1'000'000});
  std::mt19937 random(2);
  const auto replicas_at = [&](double seconds_per_access) {
    pace = seconds_per_access;
    ExpectBlocks(*pool.Open(), table, 5000, random);
    pool.AwaitRest();
    return pool.replicas();
  };
  EXPECT_EQ(replicas_at(0), 5);
  EXPECT_GT(replicas_at(1e-9), 12);
  EXPECT_LE(pool.bytes(), 1'000'000);
  EXPECT_LE(replicas_at(1), 6);
}

TEST(ReplicaPool, StopsDuringARebuild) {
  const BlockTable table = Numbered(200'000, 2);
  const auto start = std::chrono::steady_clock::now();
  {
    ReplicaPool pool(table, {.burst_accesses = SIZE_MAX / 2, .max_bytes = SIZE_MAX, .builders = 2});
    std::mt19937 random(3);
    ExpectBlocks(*pool.Open(), table, 1, random);
  }
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(30));
}

TEST(SqrtOramTaint, OnlyTheSlotsShow) {
  const BlockTable table = Numbered(300, 3);
  const std::vector<Index> indices = Classify(std::vector<uint32_t>{5, 299, 5});
  std::vector<Word> blocks(9);
  SqrtOram oram(table);
  EXPECT_EQ(CountLeaks([&] {
              oram.Reshuffle();
              oram.Read(indices, blocks);
              oram.Pad();
            }),
            0);
  EXPECT_TRUE(IsTainted(blocks));
  // Control: an ordinary look-up.
  volatile uint64_t sink = 0;
  EXPECT_GT(CountLeaks([&] { sink = table.Plane(0)[indices[0].raw()]; }), 0);
}

}  // namespace
}  // namespace sordino::oram
