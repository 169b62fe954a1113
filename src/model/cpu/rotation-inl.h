// Rotations that spread outliers, so that rounding to bytes loses less. Applied to both operands,
// they leave a dot product as it was, but for a factor. Applied twice to n values, they multiply
// them by n.
#if defined(SORDINO_ROTATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_ROTATION_INL_H
#undef SORDINO_ROTATION_INL_H
#else
#define SORDINO_ROTATION_INL_H
#endif

#include <span>

#include "model/cpu/mix_stage.h"
#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

template <size_t kDistance>
HWY_INLINE Floats SwapLanes(Floats values) {
  if constexpr (kDistance == 1) {
    return hn::Reverse2(kF, values);
  } else if constexpr (kDistance == 2) {
    return hn::Shuffle1032(values);
  } else if constexpr (kDistance == 4) {
    return hn::SwapAdjacentBlocks(values);
  } else {
    return hn::ConcatLowerUpper(kF, values, values);
  }
}

// Multiplies by the Hadamard matrix of ones and minus ones. Doing so twice multiplies by kGroup.
template <size_t kDistance = 1>
HWY_INLINE void Hadamard(Group& group) {
  if constexpr (kDistance < kLanes) {
    const auto is_second = hn::TestBit(hn::Iota(kI, 0), hn::Set(kI, kDistance));
    const Floats signs =
        hn::IfThenElse(hn::RebindMask(kF, is_second), hn::Set(kF, -1.0F), hn::Set(kF, 1.0F));
#pragma GCC unroll 16
    for (Floats& values : group) values = hn::MulAdd(values, signs, SwapLanes<kDistance>(values));
  } else {
    constexpr size_t kVectors = kDistance / kLanes;
#pragma GCC unroll 16
    for (size_t i = 0; i < kGroupVectors; ++i) {
      if ((i & kVectors) != 0) continue;
      const Floats sum = hn::Add(group[i], group[i + kVectors]);
      group[i + kVectors] = hn::Sub(group[i], group[i + kVectors]);
      group[i] = sum;
    }
  }
  if constexpr (2 * kDistance < kGroup) Hadamard<2 * kDistance>(group);
}

// For a radix that is known when compiling: each vector is read once.
template <size_t kRadix>
HWY_INLINE void MixSmall(const MixStage& stage, std::span<Group> groups) {
  Floats matrix[kRadix * kRadix];
#pragma GCC unroll 25
  for (size_t i = 0; i < kRadix * kRadix; ++i) matrix[i] = hn::Set(kF, stage.matrix[i]);
  const size_t stride = stage.stride * kGroupVectors;
  for (size_t first = 0; first < groups.size(); first += kRadix * stage.stride) {
    for (Floats *at = groups[first], *end = at + stride; at < end; ++at) {
      Floats in[kRadix];
#pragma GCC unroll 5
      for (size_t j = 0; j < kRadix; ++j) in[j] = at[j * stride];
#pragma GCC unroll 5
      for (size_t i = 0; i < kRadix; ++i) {
        Floats sum = in[0];
#pragma GCC unroll 5
        for (size_t j = 1; j < kRadix; ++j) {
          sum = i == 0 ? hn::Add(sum, in[j]) : hn::MulAdd(in[j], matrix[i * kRadix + j], sum);
        }
        at[i * stride] = sum;
      }
    }
  }
}

HWY_INLINE void MixLarge(const MixStage& stage, std::span<Group> groups, Group* spare) {
  for (size_t out = 0; out < groups.size(); ++out) {
    const size_t i = out / stage.stride % stage.radix;
    Group sums = {};
    for (size_t j = 0; j < stage.radix; ++j) {
      const Floats factor = hn::Set(kF, stage.matrix[i * stage.radix + j]);
      const Group& in = groups[out - i * stage.stride + j * stage.stride];
#pragma GCC unroll 8
      for (size_t v = 0; v < kGroupVectors; ++v) sums[v] = hn::MulAdd(in[v], factor, sums[v]);
    }
    std::memcpy(spare[out], sums, sizeof sums);
  }
  std::memcpy(groups.data(), spare, groups.size_bytes());
}

// Completes the rotation of groups that have each had Hadamard. `spare` has room for as many.
HWY_INLINE void Mix(std::span<const MixStage> stages, std::span<Group> groups, Group* spare) {
  for (const MixStage& stage : stages) {
    if (stage.radix == 2) {
      MixSmall<2>(stage, groups);
    } else if (stage.radix == 3) {
      MixSmall<3>(stage, groups);
    } else if (stage.radix == 4) {
      MixSmall<4>(stage, groups);
    } else if (stage.radix == 5) {
      MixSmall<5>(stage, groups);
    } else {
      MixLarge(stage, groups, spare);
    }
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
