#include "base/result.h"

#include <cstdlib>

namespace sordino {

void BrokenInvariant(std::source_location where) {
  fmt::print(stderr, "sordino: broken invariant at {}:{}\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace sordino
