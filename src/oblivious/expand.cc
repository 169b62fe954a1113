#include "oblivious/expand.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/numbers.h"
#include "base/result.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/expand.cc"
#include "base/simd.h"
#include "oblivious/move_step-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {

// One binary digit of the distance at a time, highest first, so that no two values meet. Both
// arrays have a vector of zeros before them.
void MoveRight(uint32_t* values, uint32_t* distances, size_t count, size_t max_distance) {
  const hn::ScalableTag<uint32_t> d;
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(d));
  for (auto step = static_cast<ptrdiff_t>(std::bit_floor(max_distance)); step > 0; step /= 2) {
    const auto digit = hn::Set(d, static_cast<uint32_t>(step));
    for (auto i = static_cast<ptrdiff_t>(count) - lanes; i >= 0; i -= lanes) {
      MoveStep(values, distances, i, std::max(i - step, -lanes), digit);
    }
  }
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(MoveRight);

constexpr size_t kMargin = kMaxVectorBytes / sizeof(uint32_t);

std::vector<Secret<uint32_t>> WithMargins(std::span<const Secret<uint32_t>> words) {
  std::vector<Secret<uint32_t>> padded(kMargin + RoundUp(words.size(), kMargin));
  std::ranges::copy(words, padded.begin() + kMargin);
  return padded;
}

}  // namespace

void Expand(std::span<Secret<uint32_t>> values, std::span<const Secret<uint32_t>> distances,
            size_t max_distance) {
  Check(distances.size() == values.size() && max_distance <= UINT32_MAX);
  std::vector<Secret<uint32_t>> moved = WithMargins(values);
  HWY_DYNAMIC_DISPATCH(MoveRight)
  (Raw(moved.data()) + kMargin, Raw(WithMargins(distances).data()) + kMargin,
   moved.size() - kMargin, max_distance);
  std::copy_n(moved.begin() + kMargin, values.size(), values.begin());
}

}  // namespace sordino::ct
#endif
