#include "detect/sort.h"

#include <bit>

#include "base/result.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/sort.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::detect::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<int64_t>;
using Vector = hn::Vec<Tag>;
constexpr size_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector Less(Vector a, Vector b) { return hn::VecFromMask(Tag(), hn::Lt(a, b)); }

// Merges each bitonic run of `run` lanes in one vector. Runs that are shorter than the vector
// fall and rise in turn.
void MergeLanes(int64_t* keys, int64_t* values, size_t run, bool falling) {
  const Tag d;
  const Vector lanes = hn::Iota(d, 0);
  const auto has = [&](size_t bit) HWY_ATTR {
    return Less(hn::Zero(d), hn::And(lanes, hn::Set(d, static_cast<int64_t>(bit))));
  };
  const Vector falls = hn::Xor(has(run), hn::Set(d, falling ? -1 : 0));
  Vector key = hn::LoadU(d, keys);
  Vector value = hn::LoadU(d, values);
  for (size_t stride = run / 2; stride > 0; stride /= 2) {
    const auto partners =
        hn::IndicesFromVec(d, hn::Xor(lanes, hn::Set(d, static_cast<int64_t>(stride))));
    const Vector other = hn::TableLookupLanes(key, partners);
    const Vector wants_greater = hn::Xor(has(stride), falls);
    const Vector swaps = hn::BitwiseIfThenElse(wants_greater, Less(key, other), Less(other, key));
    key = hn::BitwiseIfThenElse(swaps, other, key);
    value = hn::BitwiseIfThenElse(swaps, hn::TableLookupLanes(value, partners), value);
  }
  hn::StoreU(key, d, keys);
  hn::StoreU(value, d, values);
}

void Merge(int64_t* keys, int64_t* values, size_t count, bool falling) {
  if (count == kLanes) return MergeLanes(keys, values, kLanes, falling);
  const Tag d;
  const size_t half = count / 2;
  for (size_t i = 0; i < half; i += kLanes) {
    const size_t low = falling ? i + half : i;
    const size_t high = falling ? i : i + half;
    const Vector swaps = Less(hn::LoadU(d, keys + high), hn::LoadU(d, keys + low));
    for (int64_t* items : {keys, values}) {
      const Vector a = hn::LoadU(d, items + low);
      const Vector b = hn::LoadU(d, items + high);
      hn::StoreU(hn::BitwiseIfThenElse(swaps, b, a), d, items + low);
      hn::StoreU(hn::BitwiseIfThenElse(swaps, a, b), d, items + high);
    }
  }
  Merge(keys, values, half, falling);
  Merge(keys + half, values + half, half, falling);
}

void Sort(int64_t* keys, int64_t* values, size_t count, bool falling) {
  if (count == kLanes) {
    for (size_t run = 2; run < kLanes; run *= 2) MergeLanes(keys, values, run, false);
  } else {
    Sort(keys, values, count / 2, false);
    Sort(keys + count / 2, values + count / 2, count / 2, true);
  }
  Merge(keys, values, count, falling);
}

}  // namespace sordino::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::detect {
namespace {

HWY_EXPORT(Sort);

}  // namespace

void SortByKey(std::span<Secret<uint64_t>> keys, std::span<Secret<uint64_t>> values) {
  Check(std::has_single_bit(keys.size()) && keys.size() >= kMinSortedItems &&
        values.size() == keys.size());
  HWY_DYNAMIC_DISPATCH(Sort)
  (reinterpret_cast<int64_t*>(keys.data()), reinterpret_cast<int64_t*>(values.data()), keys.size(),
   false);
}

}  // namespace sordino::detect
#endif
