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
#include "model/cpu/packed_linear.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// As many as the registers hold sums for.
constexpr size_t kMaxTileRows = kLanes == 16 ? 12 : 6;
constexpr size_t kLineWords = 16;

struct FloatGroup {
  float values[kGroup];
};

template <WeightFormat kFormat>
using InputGroup = std::conditional_t<kFormat == WeightFormat::kInt8, QuantizedGroup, FloatGroup>;

using TileSums = Floats[kMaxTileRows][2];

// Asks for the weights that are needed next, a few cache lines at a time.
struct Lookahead {
  const uint32_t* next;
  size_t lines_per_group;

  HWY_INLINE void Advance() {
    for (size_t line = 0; line < lines_per_group; ++line, next += kLineWords) hwy::Prefetch(next);
  }
};

// Adds to each 32-bit lane the products of its four weights and four inputs. Without VNNI the
// lane is two 16-bit sums.
HWY_INLINE void AddByteProducts(Ints weights, Ints inputs, Ints& sums) {
  const auto unsigned_bytes = hn::BitCast(kU8, weights);
  const auto signed_bytes = hn::BitCast(kI8, inputs);
  if constexpr (kHasVnni) {
    sums = hn::SumOfMulQuadAccumulate(kI, unsigned_bytes, signed_bytes, sums);
  } else {
    const auto products = hn::SatWidenMulPairwiseAdd(kI16, unsigned_bytes, signed_bytes);
    sums = hn::BitCast(kI, hn::Add(hn::BitCast(kI16, sums), products));
  }
  Pin(sums);
}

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
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) totals[row][0] = totals[row][1] = hn::Zero(kF);
  for (size_t group = 0; group < groups; ++group, inputs += kRows) {
    lookahead.Advance();
    Ints sums[kRows][2];
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      sums[row][0] = sums[row][1] = BroadcastWord(&inputs[row].start);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kGroup; i += 4, weights += 2 * kLanes) {
      Ints left = LoadWords(weights);
      Ints right = LoadWords(weights + kLanes);
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row) {
        const Ints four = BroadcastWord(&inputs[row].values[i]);
        AddByteProducts(left, four, sums[row][0]);
        AddByteProducts(right, four, sums[row][1]);
      }
    }
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      const Floats input_scale = hn::Set(kF, inputs[row].scale);
#pragma GCC unroll 2
      for (size_t side = 0; side < 2; ++side) {
        const Floats scale =
            hn::Mul(hn::BitCast(kF, LoadWords(weights + side * kLanes)), input_scale);
        totals[row][side] = hn::MulAdd(SumsToFloats(sums[row][side]), scale, totals[row][side]);
      }
    }
    weights += 2 * kLanes;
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

// Calls the MultiplyTile of height `rows`.
template <WeightFormat kFormat, size_t kRows = kMaxTileRows, typename... Args>
HWY_INLINE void MultiplyRows(size_t rows, Args&&... args) {
  if (rows == kRows) return MultiplyTile<kFormat, kRows>(args...);
  if constexpr (kRows > 1) MultiplyRows<kFormat, kRows - 1>(rows, args...);
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
