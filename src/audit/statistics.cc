#include "audit/statistics.h"

#include <algorithm>

#include "base/result.h"

namespace sordino::audit {

double ChanceOfBeingSoMuchLower(std::vector<double> first, std::vector<double> second) {
  Check(first.size() == second.size());
  std::ranges::sort(first);
  std::ranges::sort(second);
  const auto count = std::ssize(first);
  ptrdiff_t lead = 0;
  for (ptrdiff_t i = 0; i < count; ++i) {
    lead = std::max(lead, i + 1 - (std::ranges::upper_bound(second, first[i]) - second.begin()));
  }
  // Gnedenko and Korolyuk: C(2n, n - lead) / C(2n, n).
  double chance = 1;
  for (ptrdiff_t i = 0; i < lead; ++i) {
    chance *= static_cast<double>(count - i) / static_cast<double>(count + i + 1);
  }
  return chance;
}

}  // namespace sordino::audit
