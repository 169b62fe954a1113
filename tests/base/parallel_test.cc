#include "base/parallel.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

namespace sordino {
namespace {

TEST(ParallelFor, RunsEachTaskOnceForCallersOnManyThreads) {
  const auto call = [](size_t threads) {
    for (size_t round = 0; round < 2000; ++round) {
      std::vector<int> runs(round % 23);
      std::vector<std::atomic<int>> busy(threads);
      ParallelFor(threads, runs.size(), [&](size_t task, size_t worker) {
        EXPECT_EQ(++busy.at(worker), 1);
        ++runs[task];
        --busy[worker];
      });
      ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
    }
  };
  const std::jthread two(call, 2), five(call, 5);
  call(3);
}

TEST(ParallelFor, WakesHelpersThatHaveGoneToSleep) {
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::atomic<int> arrived = 0;
    ParallelFor(3, 3, [&](size_t, size_t) {
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    EXPECT_EQ(arrived, 3);
  }
}

}  // namespace
}  // namespace sordino
