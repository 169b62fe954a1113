// The innermost loop of a product: a few input rows by one panel of weights, in each format.
// Every row goes through the same operations in the same order, whatever the tile's height.
#if defined(SORDINO_PRODUCT_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_PRODUCT_TILE_INL_H
#undef SORDINO_PRODUCT_TILE_INL_H
#else
#define SORDINO_PRODUCT_TILE_INL_H
#endif

#include <hwy/cache_control.h>

#include <type_traits>

#include "model/cpu/int8-inl.h"
#include "model/cpu/outer_product-inl.h"
#include "model/cpu/packed_linear.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// As many as the registers hold sums for.
constexpr size_t kMaxTileRows = kLanes == 16 ? 12 : 6;
constexpr size_t kLineWords = 16;

struct FloatGroup {
  float values[kGroup];
};

struct QuantizedGroup {
  int8_t values[kGroup];
  SpanScale span;  // Only in a span's first group.
};

template <WeightFormat kFormat>
using InputGroup = std::conditional_t<kFormat == WeightFormat::kInt8, QuantizedGroup, FloatGroup>;

using TileSums = Floats[kMaxTileRows][2];

// Asks for the weights that are needed next, and for the tile's rows of the output, a few cache
// lines at a time.
struct Lookahead {
  const uint32_t* next;
  size_t lines_per_group;
  const float* out;
  const float* out_end;
  size_t out_stride;

  HWY_INLINE void Advance() {
    for (size_t line = 0; line < lines_per_group; ++line, next += kLineWords) hwy::Prefetch(next);
    for (size_t row = 0; row < 2 && out < out_end; ++row, out += out_stride) {
      PrefetchBytes(out, 2 * sizeof(Floats));
    }
  }
};

HWY_INLINE Floats SumsToFloats(Ints sums) {
  if constexpr (!kHasVnni) {
    sums = hn::WidenMulPairwiseAdd(kI, hn::BitCast(kI16, sums), hn::Set(kI16, 1));
  }
  return hn::ConvertTo(kF, sums);
}

// `inputs` is [groups][kRows].
template <WeightFormat kFormat, size_t kRows>
  requires(kFormat == WeightFormat::kInt8)
HWY_NOINLINE void MultiplyTile(const QuantizedGroup* inputs, const uint32_t* weights, size_t groups,
                               Lookahead lookahead, TileSums& totals) {
  constexpr size_t kLineBytes = kLineWords * sizeof(uint32_t);
  const size_t span_groups = SpanGroups(groups);
  constexpr size_t kPartWords = kGroup / 4 / kSpanParts;
  for (size_t first = 0; first < groups; first += span_groups) {
    const uint32_t* scales = weights + span_groups * kGroup / 4 * 2 * kLanes;
#pragma GCC unroll 2
    for (size_t part = 0; part < kSpanParts; ++part) {
      Ints sums[kRows][2];
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row) {
        sums[row][0] = sums[row][1] = BroadcastWord(&inputs[row].span.starts[part]);
      }
      for (const QuantizedGroup* group = inputs; group < inputs + span_groups * kRows;
           group += kRows) {
        if (part == 0) lookahead.Advance();
#pragma GCC unroll(kHasVnni ? 1 : 8)
        for (size_t i = 0; i < kPartWords; ++i, weights += 2 * kLanes) {
          // The rows are read side by side, which no hardware prefetcher follows.
          if (kHasVnni)
            hwy::Prefetch(reinterpret_cast<const char*>(group + kRows) + i * kLineBytes);
          const Ints columns[2] = {LoadWords(weights), LoadWords(weights + kLanes)};
          AddOuterProduct<Words::kUnsignedBySignedBytes>(
              columns, group->values + 4 * (part * kPartWords + i), sizeof *group, sums);
        }
      }
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row) {
        const Floats input_scale = hn::Set(kF, inputs[row].span.scale);
#pragma GCC unroll 2
        for (size_t side = 0; side < 2; ++side) {
          const Floats scale =
              hn::Mul(hn::BitCast(kF, LoadWords(scales + side * kLanes)), input_scale);
          const Floats sum = SumsToFloats(sums[row][side]);
          totals[row][side] =
              first + part == 0 ? hn::Mul(sum, scale) : hn::MulAdd(sum, scale, totals[row][side]);
        }
      }
    }
    inputs += span_groups * kRows;
    weights = scales + 2 * kLanes;
  }
}

// Weight `index` of a group, for one vector of a panel.
template <WeightFormat kFormat>
HWY_INLINE Floats LoadFloatWeights(const uint32_t* group, size_t index) {
  if constexpr (kFormat == WeightFormat::kF32) {
    return hn::BitCast(kF, LoadWords(group + index * 2 * kLanes));
  } else {
    const Ints pairs = LoadWords(group + index / 2 * 2 * kLanes);
    return hn::BitCast(
        kF, index % 2 == 0 ? hn::ShiftLeft<16>(pairs) : hn::And(pairs, hn::Set(kI, -0x10000)));
  }
}

template <WeightFormat kFormat, size_t kRows>
  requires(kFormat != WeightFormat::kInt8)
HWY_NOINLINE void MultiplyTile(const FloatGroup* inputs, const uint32_t* weights, size_t groups,
                               Lookahead lookahead, TileSums& totals) {
  Floats sums[kRows][2];
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) sums[row][0] = sums[row][1] = hn::Zero(kF);
  for (size_t group = 0; group < groups; ++group, inputs += kRows) {
    lookahead.Advance();
    for (size_t pair = 0; pair < kGroup; pair += 2) {
#pragma GCC unroll 2
      for (size_t i = 0; i < 2; ++i) {
        const Floats left = LoadFloatWeights<kFormat>(weights, i);
        const Floats right = LoadFloatWeights<kFormat>(weights + kLanes, i);
#pragma GCC unroll 12
        for (size_t row = 0; row < kRows; ++row) {
          const Floats input = hn::Set(kF, inputs[row].values[pair + i]);
          sums[row][0] = hn::MulAdd(left, input, sums[row][0]);
          sums[row][1] = hn::MulAdd(right, input, sums[row][1]);
        }
      }
      weights += 2 * WordsPerGroup(kFormat) / kGroup * 2 * kLanes;
    }
  }
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) {
    totals[row][0] = sums[row][0];
    totals[row][1] = sums[row][1];
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
