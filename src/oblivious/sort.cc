#include "oblivious/sort.h"

#include <bit>

#include "base/result.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/sort.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<int64_t>;
using Vector = hn::Vec<Tag>;
constexpr size_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector Less(Vector a, Vector b) { return hn::VecFromMask(Tag(), hn::Lt(a, b)); }

struct Items {
  Items From(size_t first) const { return {keys + first, values + first, planes, stride}; }

  int64_t* keys;
  int64_t* values;
  size_t planes;
  size_t stride;  // From one plane to the next.
};

// Merges each bitonic run of kRun lanes in one vector. Runs that are shorter than the vector fall
// and rise in turn.
template <size_t kRun>
HWY_INLINE void MergeLanes(Items items, bool falling) {
  const Tag d;
  const Vector lanes = hn::Iota(d, 0);
  const auto has = [&](size_t bit) HWY_ATTR {
    return Less(hn::Zero(d), hn::And(lanes, hn::Set(d, static_cast<int64_t>(bit))));
  };
  const Vector falls = hn::Xor(has(kRun), hn::Set(d, falling ? -1 : 0));
  Vector key = hn::LoadU(d, items.keys);
  Vector source = lanes;  // The values follow in one step.
#pragma GCC unroll 3
  for (size_t stride = kRun / 2; stride > 0; stride /= 2) {
    const auto partners =
        hn::IndicesFromVec(d, hn::Xor(lanes, hn::Set(d, static_cast<int64_t>(stride))));
    const Vector other = hn::TableLookupLanes(key, partners);
    const Vector wants_greater = hn::Xor(has(stride), falls);
    const Vector swaps = hn::BitwiseIfThenElse(wants_greater, Less(key, other), Less(other, key));
    key = hn::BitwiseIfThenElse(swaps, other, key);
    source = hn::BitwiseIfThenElse(swaps, hn::TableLookupLanes(source, partners), source);
  }
  hn::StoreU(key, d, items.keys);
  const auto sources = hn::IndicesFromVec(d, source);
  for (size_t plane = 0; plane < items.planes; ++plane) {
    int64_t* values = items.values + plane * items.stride;
    hn::StoreU(hn::TableLookupLanes(hn::LoadU(d, values), sources), d, values);
  }
}

// Orders `count` items from the start against as many from `distance` on.
HWY_INLINE void Exchange(Items items, size_t count, size_t distance, bool falling) {
  const Tag d;
  for (size_t i = 0; i < count; i += kLanes) {
    const size_t low = falling ? i + distance : i;
    const size_t high = falling ? i : i + distance;
    const Vector swaps = Less(hn::LoadU(d, items.keys + high), hn::LoadU(d, items.keys + low));
    const auto swap = [&](int64_t* plane) HWY_ATTR {
      const Vector a = hn::LoadU(d, plane + low);
      const Vector b = hn::LoadU(d, plane + high);
      hn::StoreU(hn::BitwiseIfThenElse(swaps, b, a), d, plane + low);
      hn::StoreU(hn::BitwiseIfThenElse(swaps, a, b), d, plane + high);
    };
    swap(items.keys);
    for (size_t plane = 0; plane < items.planes; ++plane) swap(items.values + plane * items.stride);
  }
}

// Lang's form of the network, which takes any number of vectors.
void Merge(Items items, size_t count, bool falling) {
  constexpr size_t kFitsCache = 1024;
  if (count <= kFitsCache && std::has_single_bit(count)) {
    for (size_t distance = count / 2; distance >= kLanes; distance /= 2) {
      for (size_t i = 0; i < count; i += 2 * distance) {
        Exchange(items.From(i), distance, distance, falling);
      }
    }
    for (size_t i = 0; i < count; i += kLanes) MergeLanes<kLanes>(items.From(i), falling);
    return;
  }
  const size_t distance = std::bit_floor(count - 1);
  Exchange(items, count - distance, distance, falling);
  Merge(items, distance, falling);
  Merge(items.From(distance), count - distance, falling);
}

void Sort(Items items, size_t count, bool falling) {
  if (count == kLanes) {
    MergeLanes<2>(items, false);
    if constexpr (kLanes > 4) MergeLanes<4>(items, false);
  } else {
    const size_t first = std::bit_floor(count - 1);
    Sort(items, first, !falling);
    Sort(items.From(first), count - first, falling);
  }
  Merge(items, count, falling);
}

void SortAll(int64_t* keys, int64_t* values, size_t count, size_t planes) {
  Sort({keys, values, planes, count}, count, false);
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(SortAll);

}  // namespace

void SortByKey(std::span<Secret<uint64_t>> keys, std::span<Secret<uint64_t>> values) {
  if (keys.empty()) return;
  size_t planes = 0;
  while (planes * keys.size() < values.size()) ++planes;
  Check(keys.size() % kSortedItemsUnit == 0 && planes * keys.size() == values.size());
  HWY_DYNAMIC_DISPATCH(SortAll)
  (reinterpret_cast<int64_t*>(keys.data()), reinterpret_cast<int64_t*>(values.data()), keys.size(),
   planes);
}

}  // namespace sordino::ct
#endif
