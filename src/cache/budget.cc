#include "cache/budget.h"

#include <algorithm>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/batch.h"

namespace sordino {

Result<CacheBudget> DivideCache(size_t cache_bytes, size_t page_bytes, size_t model_context,
                                std::optional<size_t> max_context) {
  if (max_context > model_context) {
    return Fail("--max-context is {} tokens, but the model allows {}", *max_context, model_context);
  }
  const size_t pages = cache_bytes / page_bytes;
  const size_t context =
      max_context.value_or(std::min(model_context, std::max<size_t>(pages / 2, 1) * kPageTokens));
  const size_t context_pages = DivideUp(context, kPageTokens);
  if (context_pages > pages) {
    return Fail("a context of {} tokens needs {} of cache, but --cache-memory is {}", context,
                FormatBytes(context_pages * page_bytes), FormatBytes(cache_bytes));
  }
  const size_t request_pages = std::max(context_pages, pages / 4);
  return CacheBudget{context, request_pages, pages - request_pages};
}

}  // namespace sordino
