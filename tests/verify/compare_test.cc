// Each kind of leak is caught, and a check that could prove nothing says so.
#include "verify/compare.h"

#include <gmock/gmock.h>
#include <immintrin.h>
#include <unistd.h>

#include <array>

#include "base/cpu.h"
#include "verify/report.h"

namespace sordino::verify {
namespace {

using testing::HasSubstr;

std::array<int, 1024> table;
volatile int sink;

Stage StageOf(void (*use)(uint8_t secret), std::vector<std::string> inputs = {"\1", "\3", "\2"}) {
  return {std::move(inputs), [use](SecretView input) {
            use(input[0].raw());
            return SecretText{input[0]};
          }};
}

std::string Outcome(const Stage& stage) {
  const Result<Comparison> comparison = CompareTraces(stage);
  if (!comparison.ok()) return comparison.error().message;
  return comparison->leak ? NameOf(comparison->leak->kind) : "none";
}

void Harmless(uint8_t secret) { sink = secret * 3; }

// Only the third input takes the branch, and only after many pieces of trace.
void LateBranch(uint8_t secret) {
  for (int i = 0; i < 50'000; ++i) sink = i;
  if (secret == 2) sink = 0;
}

TEST(CompareTraces, NamesTheFunctionOfALateLeak) {
  EXPECT_EQ(Outcome(StageOf(Harmless)), "none");
  const Comparison comparison = *CompareTraces(StageOf(LateBranch));
  ASSERT_TRUE(comparison.leak);
  EXPECT_EQ(comparison.leak->kind, Leak::kBranch);
  EXPECT_THAT(comparison.leak->place, HasSubstr("LateBranch(unsigned char)"));
  EXPECT_GT(comparison.addresses, 50'000U);
}

TEST(CompareTraces, CatchesWhatAvx2CanLeak) {
  EXPECT_EQ(Outcome(StageOf([](uint8_t secret) { __builtin_prefetch(&table[secret]); })),
            "an address");
  EXPECT_EQ(Outcome(StageOf([](uint8_t secret) {
              const __m256i lanes = _mm256_insert_epi32(_mm256_setzero_si256(), secret, 7);
              sink = _mm256_cvtsi256_si32(_mm256_i32gather_epi32(table.data(), lanes, 4));
            })),
            "an address");
  EXPECT_EQ(Outcome(StageOf([](uint8_t secret) {
              const __m256i mask = _mm256_set1_epi32(secret << 30);
              _mm256_maskstore_epi32(table.data(), mask, mask);
            })),
            "the extent of an access");
  EXPECT_EQ(Outcome(StageOf([](uint8_t secret) {
              void* to = table.data();
              size_t count = secret;
              asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
            })),
            "the extent of an access");
  EXPECT_EQ(Outcome(StageOf([](uint8_t secret) {
              table[0] = secret;
              asm volatile("mov $9, %%eax; xor %%edx, %%edx; divl %0; movl $0, %0"
                           : "+m"(table[0])
                           :
                           : "eax", "edx");
            })),
            "a division");
}

[[gnu::target("avx512f")]] void MaskedStore(uint8_t secret) {
  _mm512_mask_storeu_epi32(table.data(), secret, _mm512_setzero_si512());
}

[[gnu::target("avx512f")]] void Scatter(uint8_t secret) {
  register __m512i lanes asm("zmm27") = _mm512_maskz_set1_epi32(0x8000, secret);
  asm volatile("kxnorw %%k1, %%k1, %%k1; vpscatterdd %1, (%0, %1, 4)%{%%k1%}"
               :
               : "r"(table.data()), "v"(lanes)
               : "k1", "memory");
}

TEST(CompareTraces, CatchesWhatAvx512CanLeak) {
  if (!UsesAvx512()) GTEST_SKIP() << "this CPU has no AVX-512";
  EXPECT_EQ(Outcome(StageOf(MaskedStore)), "the extent of an access");
  EXPECT_EQ(Outcome(StageOf(Scatter)), "an address");
}

TEST(CompareTraces, SaysWhenItCannotTell) {
  EXPECT_EQ(Outcome(StageOf(Harmless, {"a"})), "its inputs do not all differ");
  EXPECT_EQ(Outcome(StageOf(Harmless, {"a", "b", "a"})), "its inputs do not all differ");
  EXPECT_EQ(Outcome(StageOf(Harmless, {"a", "bc"})), "its inputs differ in length");
  EXPECT_EQ(Outcome(StageOf(Harmless, {"ab", "ac"})), "its outputs do not all differ");
  EXPECT_EQ(Outcome(StageOf([](uint8_t) { _exit(0); })), "the traced process died");
  EXPECT_THAT(Outcome(StageOf([](uint8_t) { asm volatile("xlat"); })),
              HasSubstr("cannot trace the instruction at verify_test+0x"));
  EXPECT_EQ(
      Outcome({{"a", "b"}, [](SecretView) { return SecretText{static_cast<uint8_t>(getpid())}; }}),
      "its output is not the same without tracing");
}

TEST(Report, ALeakOutweighsDoubtAndDoubtOutweighsSilence) {
  const StageEntry clean{"clean", [] { return StageOf(Harmless); }};
  const StageEntry leaky{"leaky", [] { return StageOf(LateBranch); }};
  const StageEntry broken{"broken", []() -> Result<Stage> { return Fail("no inputs"); }};
  EXPECT_EQ(Verify(std::array{clean}).verdict(), Verdict::kNoLeak);
  EXPECT_EQ(Verify(std::array{broken, clean}).verdict(), Verdict::kCannotTell);
  EXPECT_EQ(Verify(std::array{broken, leaky, clean}).verdict(), Verdict::kLeak);
  EXPECT_EQ(Verify({}).verdict(), Verdict::kCannotTell);
}

}  // namespace
}  // namespace sordino::verify
