// The tracer, against the CPU's own single steps.
#include "verify/tracer.h"

#include <gmock/gmock.h>
#include <ucontext.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "oblivious/sweep.h"
#include "support/cpu_classes.h"

namespace sordino::verify {
namespace {

using Addresses = std::vector<uint64_t>;

constexpr size_t kMostEvents = 1 << 20;

Addresses Traced(const std::function<void()>& action, Event::Kind kind) {
  Addresses seen;
  seen.reserve(kMostEvents);
  const Event last = Trace(action, [&](std::span<const Event> events) {
    for (const Event& event : events) {
      if (event.kind == kind) seen.push_back(kind == Event::kRun ? event.instruction : event.value);
    }
  });
  EXPECT_EQ(last.kind, Event::kFinished);
  return seen;
}

Addresses steps;

Addresses SingleStepped(const std::function<void()>& action) {
  constexpr uint64_t kTrapFlag = 0x100;
  steps.clear();
  steps.reserve(kMostEvents);
  struct sigaction handler = {}, before = {};
  handler.sa_flags = SA_SIGINFO;
  handler.sa_sigaction = [](int, siginfo_t*, void* context) {
    steps.push_back(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]);
  };
  sigaction(SIGTRAP, &handler, &before);
  __writeeflags(__readeflags() | kTrapFlag);
  action();
  __writeeflags(__readeflags() & ~kTrapFlag);
  sigaction(SIGTRAP, &before, nullptr);
  // A repeated string instruction traps at each round.
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  return steps;
}

TEST(Tracer, SeesTheInstructionsThatTheCpuStepsThrough) {
  constexpr size_t kRows = 300, kWidth = 7, kQueries = 64;
  alignas(64) static std::array<uint8_t, 3 * ct::kBlockRows * kWidth> table;
  static std::array<uint32_t, kQueries> queries;
  static std::array<uint8_t, kQueries * kWidth> answers;
  static std::array<char, 64> text;
  for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<uint8_t>(i * i >> 3);
  for (uint32_t i = 0; i < kQueries; ++i) queries[i] = i * 37 % kRows;
  const std::function<void()> action = [] {
    ct::Sweep({table.data(), kRows, kWidth}, queries.data(), kQueries, answers.data(), kQueries);
    std::snprintf(text.data(), text.size(), "%d and %x", answers[5] * 1000, answers[77]);
  };
  ForEachCpuClass([&] {
    action();
    const auto expected = std::pair(answers, text);
    answers = {};
    text = {};
    const Addresses traced = Traced(action, Event::kRun);
    EXPECT_EQ(std::pair(answers, text), expected);

    // The two callers differ in a few instructions at each end.
    constexpr size_t kCaller = 12;
    ASSERT_GT(traced.size(), 500U);
    const auto inner = std::span(traced).subspan(kCaller, traced.size() - 2 * kCaller);
    const Addresses stepped = SingleStepped(action);
    EXPECT_FALSE(std::ranges::search(stepped, inner).empty());
    EXPECT_LT(stepped.size(), traced.size() + 2 * kCaller);
  });
}

TEST(Tracer, SeesEachFormOfAddress) {
  static std::array<uint64_t, 64> words;
  const auto at = [](size_t i) { return reinterpret_cast<uint64_t>(&words[i]); };
  const Addresses seen = Traced(
      [] {
        asm volatile(R"(
          mov $3, %%r12
          mov %1, %%r13
          movq $7, 16(%1, %%r12, 8)
          addq $1, (%%r13)
          vmovdqu 256(%%r13, %%r12, 8), %%ymm9
          prefetcht0 72(%1)
          lea 80(%1), %%rsi
          lea 88(%1), %%rdi
          nopl 96(%1)
          movsq
          movq $9, %0)"
                     : "=m"(words[63])
                     : "b"(words.data())
                     : "r12", "r13", "rsi", "rdi", "xmm9", "memory");
      },
      Event::kAddress);
  Addresses inside;
  std::ranges::copy_if(seen, std::back_inserter(inside),
                       [&](uint64_t address) { return at(0) <= address && address <= at(63); });
  EXPECT_THAT(inside, testing::ElementsAre(at(5), at(0), at(35), at(9), at(10), at(11), at(63)));
  EXPECT_EQ(words[5] + words[0] + words[63], 17U);
}

TEST(Tracer, FollowsExceptions) {
  bool was_caught = false;
  Traced(
      [&] {
        try {
          std::vector<int>().at(1) = 0;
        } catch (const std::out_of_range&) {
          was_caught = true;
        }
      },
      Event::kRun);
  EXPECT_TRUE(was_caught);
}

}  // namespace
}  // namespace sordino::verify
