#include "cache/budget.h"

#include <gtest/gtest.h>

#include "model/batch.h"

namespace sordino {
namespace {

constexpr size_t kPageBytes = 1024;

TEST(DivideCache, TheContextIsTheModelsIfItFits) {
  const CacheBudget roomy = *DivideCache(1000 * kPageBytes, kPageBytes, 2048, {});
  EXPECT_EQ(roomy.max_context, 2048);
  EXPECT_EQ(roomy.pages(), 1000);

  const CacheBudget tight = *DivideCache(100 * kPageBytes, kPageBytes, 2048, {});
  EXPECT_EQ(tight.max_context, 50 * kPageTokens);
  EXPECT_EQ(tight.request_pages, 50);
}

TEST(DivideCache, AContextThatIsTooLargeIsRefusedWithBothSizes) {
  EXPECT_EQ(DivideCache(100 * kPageBytes, kPageBytes, 2048, 2048).error().message,
            "a context of 2048 tokens needs 128.0 KiB of cache, but --cache-memory is 100.0 KiB");
  EXPECT_EQ(DivideCache(1000 * kPageBytes, kPageBytes, 2048, 2049).error().message,
            "--max-context is 2049 tokens, but the model allows 2048");
}

}  // namespace
}  // namespace sordino
