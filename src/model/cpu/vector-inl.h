// Branch-free vector arithmetic that several kernels share.
#if defined(SORDINO_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_VECTOR_INL_H
#undef SORDINO_VECTOR_INL_H
#else
#define SORDINO_VECTOR_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <span>

#include "model/cpu/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<int32_t>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
constexpr FloatTag kF;
constexpr IntTag kI;
constexpr hn::ScalableTag<int16_t> kI16;
constexpr hn::ScalableTag<int8_t> kI8;
constexpr hn::ScalableTag<uint8_t> kU8;
constexpr size_t kLanes = hn::MaxLanes(kF);
constexpr size_t kGroupVectors = kGroup / kLanes;
using Group = Floats[kGroupVectors];
constexpr float kLog2E = 1.44269504089F;

// Whether products of small integers can be summed straight into 32 bits.
constexpr bool kHasVnni = HWY_TARGET <= HWY_AVX3_DL;

HWY_INLINE Ints LoadWords(const void* words) {
  return hn::LoadU(kI, static_cast<const int32_t*>(words));
}

HWY_INLINE Ints BroadcastWord(const void* word) {
  int32_t value;
  std::memcpy(&value, word, sizeof value);
  return hn::Set(kI, value);
}

HWY_INLINE void PrefetchBytes(const void* first, size_t bytes) {
  for (size_t i = 0; i < bytes; i += 64) hwy::Prefetch(static_cast<const char*>(first) + i);
}

// Fixes a value in a register. The compiler can then neither reorder a sum into one that spills,
// nor fold a secret mask into a load.
template <typename Vector>
HWY_INLINE void Pin(Vector& vector) {
  asm("" : "+v"(vector.raw));
}

// Bit by bit: a blend's mask could be folded into a load.
HWY_INLINE Floats Choose(hn::Mask<FloatTag> mask, Floats yes, Floats no) {
  Floats bits = hn::VecFromMask(kF, mask);
  Pin(bits);
  return hn::BitwiseIfThenElse(bits, yes, no);
}

// The nearest integers, for magnitudes under 2^22.
HWY_INLINE Ints RoundedProduct(Floats a, Floats b) {
  const Floats shift = hn::Set(kF, 0x1.8p23F);
  return hn::Sub(hn::BitCast(kI, hn::MulAdd(a, b, shift)), hn::BitCast(kI, shift));
}

// Packs as many vectors as fit in one, in order, saturating.
template <typename T>
HWY_INLINE auto Narrow(const Ints* values) {
  const auto shorts = hn::OrderedDemote2To(kI16, values[0], values[1]);
  if constexpr (sizeof(T) == 2) {
    return shorts;
  } else {
    return hn::OrderedDemote2To(hn::ScalableTag<T>(), shorts,
                                hn::OrderedDemote2To(kI16, values[2], values[3]));
  }
}

// 2^x for x up to 120; exactly 1 at 0, and never less than 2^-100. It is within 3 parts in a
// million, or 2 in a thousand if kIsRough.
template <bool kIsRough = false>
HWY_INLINE Floats Exp2(Floats x) {
  const Floats shift = hn::Set(kF, 0x1.8p23F);
  x = hn::Max(x, hn::Set(kF, -100.0F));
  const Floats shifted = hn::Add(x, shift);
  const Floats fraction = hn::Sub(x, hn::Sub(shifted, shift));
  Floats power;
  if constexpr (kIsRough) {
    power = hn::MulAdd(fraction, hn::Set(kF, 0.23986F), hn::Set(kF, 0.70294F));
  } else {
    power = hn::MulAdd(fraction, hn::Set(kF, 9.58285e-3F), hn::Set(kF, 5.590643e-2F));
    power = hn::MulAdd(power, fraction, hn::Set(kF, 0.24024099F));
    power = hn::MulAdd(power, fraction, hn::Set(kF, 0.69312419F));
  }
  power = hn::MulAdd(power, fraction, hn::Set(kF, 1.0F));
  const Ints exponent = hn::ShiftLeft<23>(hn::BitCast(kI, shifted));
  return hn::BitCast(kF, hn::Add(hn::BitCast(kI, power), exponent));
}

// The natural logarithm of a normal number. hn::Log also scales denormal ones, by loads that the
// compiler puts under a secret mask.
HWY_INLINE Floats Log(Floats x) {
  return hn::impl::Log<FloatTag, Floats, /*kAllowSubnormals=*/false>(kF, x);
}

// Of values that are padded with zeros to whole groups. In every lane.
HWY_INLINE Floats SumOfSquares(const float* values, size_t count) {
  Floats sums[4] = {};
  for (size_t i = 0; i < count; i += 4 * kLanes) {
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j) {
      const Floats value = hn::LoadU(kF, values + i + j * kLanes);
      sums[j] = hn::MulAdd(value, value, sums[j]);
    }
  }
  return hn::SumOfLanes(kF, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

// In every lane, and never quite zero.
HWY_INLINE Floats LargestMagnitude(std::span<const Group> groups) {
  Floats largest[2] = {hn::Set(kF, 1e-12F), hn::Zero(kF)};
  for (const Group& group : groups) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kGroupVectors; ++i) {
      largest[i % 2] = hn::Max(largest[i % 2], hn::Abs(group[i]));
    }
  }
  return hn::MaxOfLanes(kF, hn::Max(largest[0], largest[1]));
}

// The factor of an RMS norm, in every lane.
HWY_INLINE Floats InverseRms(const float* values, size_t count, float epsilon) {
  const Floats mean =
      hn::Mul(SumOfSquares(values, count), hn::Set(kF, 1.0F / static_cast<float>(count)));
  return hn::Div(hn::Set(kF, 1.0F), hn::Sqrt(hn::Add(mean, hn::Set(kF, epsilon))));
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
