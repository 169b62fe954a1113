// A bitonic sorting network on secret bytes, which records its moves so that it can undo them.
#if defined(SORDINO_OBLIVIOUS_BYTE_SORTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_OBLIVIOUS_BYTE_SORTER_INL_H
#undef SORDINO_OBLIVIOUS_BYTE_SORTER_INL_H
#else
#define SORDINO_OBLIVIOUS_BYTE_SORTER_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <ranges>
#include <vector>

#include "oblivious/scratch.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;
constexpr size_t kLanes = hn::MaxLanes(ByteTag());

// Items lie in rows, an item in each lane. A row is a vector for each of their bytes.
//
// Reveals: the number of rows, and their widths.
class ByteSorter {
 public:
  static constexpr size_t kItemBytes = 3;

  // Sorts the items by their first bytes.
  ByteSorter(uint8_t* items, size_t rows) : items_(items), rows_(rows) {
    const size_t levels = std::bit_width(rows - 1);
    const size_t most_moves = rows * (levels + 1) * (levels + 4) / 4 + 1;
    moves_.reserve(most_moves);
    controls_ = Scratch<uint8_t>(most_moves * kLanes);
    Sort(0, std::bit_ceil(rows), false);
  }

  // Takes other items, `width` bytes wide, from the sorted order back to the first.
  void Unsort(uint8_t* items, size_t width) const {
    const ByteTag d;
    const uint8_t* control = &controls_[moves_.size() * kLanes];
    for (const auto [low, high] : std::views::reverse(moves_)) {
      control -= kLanes;
      if (low == high) {
        Permute(hn::Load(d, control), items + low * width * kLanes, width);
      } else {
        Swap(hn::Load(d, control), items + low * width * kLanes, items + high * width * kLanes,
             width);
      }
    }
  }

 private:
  // Swaps between two rows, or a permutation within one.
  struct Move {
    uint32_t low, high;
  };

  static HWY_INLINE void Swap(Bytes swaps, uint8_t* low, uint8_t* high, size_t width) {
    const ByteTag d;
    for (size_t at = 0; at < width * kLanes; at += kLanes) {
      const Bytes a = hn::Load(d, low + at);
      const Bytes b = hn::Load(d, high + at);
      const Bytes change = hn::And(swaps, hn::Xor(a, b));
      hn::Store(hn::Xor(a, change), d, low + at);
      hn::Store(hn::Xor(b, change), d, high + at);
    }
  }

  static HWY_INLINE void Permute(Bytes from, uint8_t* row, size_t width) {
    const ByteTag d;
    const auto indices = hn::IndicesFromVec(d, from);
    for (size_t at = 0; at < width * kLanes; at += kLanes) {
      hn::Store(hn::TableLookupLanes(hn::Load(d, row + at), indices), d, row + at);
    }
  }

  // Lane i of the result is lane i ^ pattern.
  static HWY_INLINE Bytes Partners(Bytes bytes, uint8_t pattern) {
    const ByteTag d;
    const Bytes from = hn::Xor(hn::Iota(d, 0), hn::Set(d, pattern));
    return pattern < 16 ? hn::TableLookupBytes(bytes, hn::And(from, hn::Set(d, 15)))
                        : hn::TableLookupLanes(bytes, hn::IndicesFromVec(d, from));
  }

  // The stages within a row, as patterns for Partners. The last of them sort a bitonic row.
  static constexpr size_t kMergeStages = std::bit_width(kLanes - 1);
  static constexpr size_t kSortStages = kMergeStages * (kMergeStages + 1) / 2;
  template <size_t kStages>
  static constexpr std::array<uint8_t, kStages> Patterns() {
    std::array<uint8_t, kStages> patterns{};
    size_t stage = 0;
    for (size_t size = kStages == kSortStages ? 2 : kLanes; size <= kLanes; size *= 2) {
      patterns[stage++] = kStages == kSortStages ? size - 1 : size / 2;
      for (size_t distance = size / 4; distance > 0; distance /= 2) patterns[stage++] = distance;
    }
    return patterns;
  }

  uint8_t* Row(size_t row) const { return items_ + row * kItemBytes * kLanes; }

  HWY_INLINE void Record(size_t low, size_t high, Bytes control) {
    hn::Store(control, ByteTag(), &controls_[moves_.size() * kLanes]);
    moves_.push_back({static_cast<uint32_t>(low), static_cast<uint32_t>(high)});
  }

  // Only the keys go through the stages, which add up to one permutation for everything else.
  template <size_t kStages>
  void OrderLanes(size_t row, bool falling) {
    constexpr auto kPatterns = Patterns<kStages>();
    const ByteTag d;
    Bytes keys = hn::Xor(hn::Load(d, Row(row)), hn::Set(d, falling ? 255 : 0));
    Bytes from = hn::Iota(d, 0);
    hn::Mask<ByteTag> stays[kStages];
    HWY_UNROLL(21)
    for (size_t stage = 0; stage < kStages; ++stage) {
      const uint8_t pattern = kPatterns[stage];
      const Bytes others = Partners(keys, pattern);
      const auto upper = hn::TestBit(hn::Iota(d, 0), hn::Set(d, std::bit_floor(pattern)));
      const Bytes ordered = hn::IfThenElse(upper, hn::Max(keys, others), hn::Min(keys, others));
      stays[stage] = hn::Eq(ordered, keys);
      keys = ordered;
      from = hn::IfThenElse(stays[stage], from, Partners(from, pattern));
    }
    Permute(from, Row(row), kItemBytes);
    Bytes back = hn::Iota(d, 0);
    HWY_UNROLL(21)
    for (size_t done = 1; done <= kStages; ++done) {
      back = hn::IfThenElse(stays[kStages - done], back, Partners(back, kPatterns[kStages - done]));
    }
    Record(row, row, back);
  }

  // Rows past the end count as higher than all others.
  HWY_INLINE void OrderRows(size_t low, size_t high) {
    if (high >= rows_) return;
    const ByteTag d;
    const Bytes swaps = hn::VecFromMask(d, hn::Gt(hn::Load(d, Row(low)), hn::Load(d, Row(high))));
    Swap(swaps, Row(low), Row(high), kItemBytes);
    Record(low, high, swaps);
  }

  // Both leave the rows rising. The lanes of each fall if they are next to meet rising ones.
  void Merge(size_t first, size_t size, bool falling) {
    if (first >= rows_) return;
    if (size == 1) return OrderLanes<kMergeStages>(first, falling);
    const size_t half = size / 2;
    for (size_t k = 0; k < half; ++k) OrderRows(first + k, first + half + k);
    Merge(first, half, falling);
    Merge(first + half, half, falling);
  }

  void Sort(size_t first, size_t size, bool falling) {
    if (size == 1) return OrderLanes<kSortStages>(first, falling);
    const size_t half = size / 2;
    if (first + half >= rows_) return Sort(first, half, falling);
    Sort(first, half, false);
    Sort(first + half, half, true);
    for (size_t k = 0; k < half; ++k) OrderRows(first + k, first + size - 1 - k);
    Merge(first, half, falling);
    Merge(first + half, half, falling);
  }

  uint8_t* items_;
  size_t rows_;
  std::vector<Move> moves_;
  ScratchArray<uint8_t> controls_;  // [move]: which lanes swap, or where each comes back from.
};

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
