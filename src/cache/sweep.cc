#include "cache/sweep.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cache/sweep.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void SweepTable(std::span<const Secret<uint64_t>> table, std::span<const Secret<uint64_t>> queries,
                SweepHits& hits) {
  constexpr hn::ScalableTag<uint64_t> kTag;
  constexpr size_t kLanes = hn::MaxLanes(kTag);
  hn::Vec<decltype(kTag)> wanted[kSweepQueries];
  hn::Vec<decltype(kTag)> missed[kSweepQueries];  // A lane is zero once it has hit.
  for (size_t i = 0; i < kSweepQueries; ++i) {
    wanted[i] = hn::Set(kTag, queries[std::min(i, queries.size() - 1)].raw());
    missed[i] = hn::Set(kTag, 1);
  }
  size_t next = 0;
  for (; next + kLanes <= table.size(); next += kLanes) {
    const auto members = hn::LoadU(kTag, ct::Raw(&table[next]));
#pragma GCC unroll 8
    for (size_t i = 0; i < kSweepQueries; ++i) {
      // AVX-512 compares into mask registers, at half the rate. AVX2 has no such minimum.
      missed[i] = kLanes == 8
                      ? hn::Min(missed[i], hn::Xor(members, wanted[i]))
                      : hn::AndNot(hn::VecFromMask(kTag, hn::Eq(members, wanted[i])), missed[i]);
    }
  }
  for (size_t i = 0; i < queries.size(); ++i) {
    hits[i] |= ~ct::Equal(Secret<uint64_t>(hn::ReduceSum(kTag, missed[i])), kLanes);
    for (const auto& member : table.subspan(next)) hits[i] |= ct::Equal(member, queries[i]);
  }
}

}  // namespace sordino::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino {

HWY_EXPORT(SweepTable);

void Sweep(std::span<const Secret<uint64_t>> table, std::span<const Secret<uint64_t>> queries,
           SweepHits& hits) {
  HWY_DYNAMIC_DISPATCH(SweepTable)(table, queries, hits);
}

}  // namespace sordino
#endif
