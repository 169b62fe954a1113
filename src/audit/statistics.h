#pragma once

#include <vector>

namespace sordino::audit {

// The one-sided Kolmogorov-Smirnov test: the chance that samples of one distribution would have
// `first` lie as far below `second`. They are equally many, and it is exact where none tie.
double ChanceOfBeingSoMuchLower(std::vector<double> first, std::vector<double> second);

}  // namespace sordino::audit
