#include "audit/statistics.h"

#include <gtest/gtest.h>

namespace sordino::audit {
namespace {

TEST(KolmogorovSmirnov, CountsTheOrderingsThatLeadAsFar) {
  // Of the 20 orderings of three and three, 1 leads by three, 6 by two or more, and 15 by one.
  EXPECT_DOUBLE_EQ(ChanceOfBeingSoMuchLower({3, 1, 2}, {4, 6, 5}), 1.0 / 20);
  EXPECT_DOUBLE_EQ(ChanceOfBeingSoMuchLower({1, 2, 6}, {3, 4, 5}), 6.0 / 20);
  EXPECT_DOUBLE_EQ(ChanceOfBeingSoMuchLower({1, 3, 5}, {2, 4, 6}), 15.0 / 20);
  EXPECT_DOUBLE_EQ(ChanceOfBeingSoMuchLower({4, 5, 6}, {1, 2, 3}), 1);
}

TEST(KolmogorovSmirnov, TiesAreNoEvidence) {
  EXPECT_DOUBLE_EQ(ChanceOfBeingSoMuchLower({7, 7, 7}, {7, 7, 7}), 1);
}

}  // namespace
}  // namespace sordino::audit
