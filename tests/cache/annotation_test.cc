#include "cache/annotation.h"

#include <gtest/gtest.h>

#include <random>

#include "support/reveal.h"
#include "support/taint.h"

namespace sordino {
namespace {

constexpr size_t kRows = 20 * kPageTokens + 5;
constexpr size_t kPages = 21;

// A causal matrix of attention, with one more column for the foreign keys.
class Annotated : public testing::Test {
 protected:
  Annotated() {
    std::mt19937 random(1);
    for (size_t i = 0; i < kRows; ++i) {
      std::vector<uint32_t> row(1 + kPages);
      row[0] = foreign_[i] = random() % 100'000;
      for (size_t j = 0; j <= i; ++j) row[1 + j / kPageTokens] += matrix_[i][j] = random() % 30'000;
      annotation_.Append(Classify(row));
    }
  }

  using Sums = std::pair<uint64_t, uint64_t>;
  static Sums Of(const Lean& lean) { return {Peek(lean.inter), Peek(lean.intra)}; }

  // Of rows [first, end), for a quotation from `left` on.
  Sums Naive(size_t left, size_t first, size_t end) const {
    Sums sums;
    for (size_t i = first; i < std::min(end, kRows); ++i) {
      sums.first += foreign_[i];
      for (size_t j = 0; j <= i; ++j) (j < left ? sums.first : sums.second) += matrix_[i][j];
    }
    return sums;
  }

  std::vector<std::array<uint32_t, kRows>> matrix_{kRows};
  std::array<uint32_t, kRows> foreign_{};
  Annotation annotation_;
};
using AnnotatedTaint = Annotated;

TEST_F(Annotated, EveryRangeEqualsTheNaiveSums) {
  for (size_t from = 0; from < kPages; ++from) {
    for (size_t first = from; first < kPages; ++first) {
      for (size_t end = first; end <= kPages; ++end) {
        ASSERT_EQ(Of(annotation_.Sum(from, first, end)),
                  Naive(from * kPageTokens, first * kPageTokens, end * kPageTokens));
      }
    }
  }
}

TEST_F(Annotated, ATokenIsExactNearTheStartAndCloseBeyond) {
  for (size_t from = 0; from < kPages; ++from) {
    for (size_t i = from * kPageTokens; i < kRows - 5; ++i) {
      const Sums naive = Naive(from * kPageTokens, i, i + 1);
      const Sums found = Of(annotation_.At(from, i));
      const bool is_exact = from == 0 || i / kPageTokens - from < Annotation::kNearPages;
      ASSERT_NEAR(found.first, naive.first, is_exact ? 0 : naive.first / 2);
      ASSERT_EQ(found.first + found.second, naive.first + naive.second);
    }
  }
}

TEST_F(Annotated, AUnitDoesNotDependOnTheQuotationsEnd) {
  const std::vector<UnitLeans> shorter = annotation_.UnitsOf(21, 100);
  const std::vector<UnitLeans> longer = annotation_.UnitsOf(21, 300);
  ASSERT_EQ(shorter.size(), 3);
  EXPECT_EQ(shorter[0].tokens.size() + shorter[1].tokens.size() + shorter[2].tokens.size(), 79);
  EXPECT_EQ(Of(shorter[1].sum), Naive(16, 48, 80));
  EXPECT_EQ(Of(longer[1].sum), Of(shorter[1].sum));
}

TEST_F(AnnotatedTaint, NoBranchOrAddressDependsOnAttention) {
  std::vector<UnitLeans> units;
  EXPECT_EQ(CountLeaks([&] { units = annotation_.UnitsOf(21, kRows); }), 0);
  EXPECT_TRUE(IsTainted(std::span(&units[0].sum.inter, 1)));
  // Control: an ordinary sort by rank.
  EXPECT_GT(CountLeaks([&] {
              std::ranges::sort(units[0].tokens, {}, [](Lean lean) { return lean.inter.raw(); });
            }),
            0);
}

}  // namespace
}  // namespace sordino
