// The public part of the rotation that spreads a row's outliers over all its groups.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

namespace sordino::cpu {

// Mixes each `radix` groups that lie `stride` groups apart.
struct MixStage {
  size_t radix;
  size_t stride;
  std::vector<float> matrix;  // [radix][radix]
};

// A stage for each factor of `groups`. Hartley's matrix is symmetric and orthogonal at any size,
// and at 2 and 4 it is Hadamard's.
inline std::vector<MixStage> PlanMix(size_t groups) {
  std::vector<MixStage> stages;
  for (size_t stride = 1; stride < groups; stride *= stages.back().radix) {
    const size_t rest = groups / stride;
    size_t radix = rest % 4 == 0 ? 4 : 2;
    while (rest % radix != 0) ++radix;
    std::vector<float> matrix;
    for (size_t i = 0; i < radix * radix; ++i) {
      const size_t steps = (i / radix) * (i % radix);
      const double angle =
          2 * std::numbers::pi * static_cast<double>(steps) / static_cast<double>(radix);
      matrix.push_back(static_cast<float>(std::cos(angle) + std::sin(angle)));
    }
    stages.push_back({radix, stride, std::move(matrix)});
  }
  return stages;
}

}  // namespace sordino::cpu
