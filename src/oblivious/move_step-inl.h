// The step that compaction and expansion share.
#if defined(SORDINO_MOVE_STEP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_MOVE_STEP_INL_H
#undef SORDINO_MOVE_STEP_INL_H
#else
#define SORDINO_MOVE_STEP_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Values whose distance has `digit` set leave the vector at `to`, and arrive from the one at
// `from`. Their distances go with them.
template <typename Index>
HWY_INLINE void MoveStep(uint32_t* values, uint32_t* distances, Index to, Index from,
                         hn::Vec<hn::ScalableTag<uint32_t>> digit) {
  const hn::ScalableTag<uint32_t> d;
  const auto distance = hn::LoadU(d, distances + to);
  const auto next_distance = hn::LoadU(d, distances + from);
  const auto leaves = hn::VecFromMask(d, hn::TestBit(distance, digit));
  const auto arrives = hn::VecFromMask(d, hn::TestBit(next_distance, digit));
  const auto value = hn::AndNot(leaves, hn::LoadU(d, values + to));
  hn::StoreU(hn::OrAnd(value, arrives, hn::LoadU(d, values + from)), d, values + to);
  hn::StoreU(hn::OrAnd(hn::AndNot(leaves, distance), arrives, next_distance), d, distances + to);
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
