#include "oram/stash.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oram/stash.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::oram::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Zero unless some entry has this index.
Word CountEqual(const Word* indices, size_t entries, Word index) {
  constexpr hn::ScalableTag<uint64_t> kTag;
  auto found = hn::Zero(kTag);
  for (size_t i = 0; i < entries; i += hn::MaxLanes(kTag)) {
    const auto equal = hn::Eq(hn::LoadU(kTag, ct::Raw(indices + i)), hn::Set(kTag, index.raw()));
    found = hn::Or(found, hn::VecFromMask(kTag, equal));
  }
  return hn::ReduceSum(kTag, found);
}

// The sums of two planes over the entries that have this index.
std::array<Word, 2> SumWhere(const Word* indices, size_t entries, Word index, const Word* first,
                             const Word* second) {
  constexpr hn::ScalableTag<uint64_t> kTag;
  const auto wanted = hn::Set(kTag, index.raw());
  auto firsts = hn::Zero(kTag);
  auto seconds = hn::Zero(kTag);
  for (size_t i = 0; i < entries; i += hn::MaxLanes(kTag)) {
    auto is_it = hn::VecFromMask(kTag, hn::Eq(hn::LoadU(kTag, ct::Raw(indices + i)), wanted));
    asm("" : "+v"(is_it.raw));  // Or the mask could be folded into the loads.
    firsts = hn::OrAnd(firsts, is_it, hn::LoadU(kTag, ct::Raw(first + i)));
    seconds = hn::OrAnd(seconds, is_it, hn::LoadU(kTag, ct::Raw(second + i)));
  }
  return {hn::ReduceSum(kTag, firsts), hn::ReduceSum(kTag, seconds)};
}

}  // namespace sordino::oram::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::oram {
namespace {

HWY_EXPORT(CountEqual);
HWY_EXPORT(SumWhere);

// Zero marks an entry that is never found.
Word TagOf(Index index) { return Word(index) + 1; }

}  // namespace

Stash::Stash(size_t capacity, size_t words) : indices_(capacity), planes_(capacity * words) {}

void Stash::Clear() {
  size_ = 0;
  std::ranges::fill(indices_, 0);
  std::ranges::fill(planes_, 0);
}

ct::Mask Stash::Add(Index index) {
  const ct::Mask is_new =
      ct::Equal(HWY_DYNAMIC_DISPATCH(CountEqual)(indices_.data(), size_, TagOf(index)), 0);
  indices_[size_++] = TagOf(index) & is_new.Bits<uint64_t>();
  return ~is_new;
}

void Stash::Find(Index index, std::span<Word> block) const {
  for (size_t word = 0; word < block.size(); word += 2) {
    const size_t next = std::min(word + 1, block.size() - 1);
    const auto [first, second] = HWY_DYNAMIC_DISPATCH(SumWhere)(
        indices_.data(), size_, TagOf(index), &planes_[word * indices_.size()],
        &planes_[next * indices_.size()]);
    block[word] = first;
    block[next] = second;
  }
}

}  // namespace sordino::oram
#endif
