// Branch-free vector arithmetic that several kernels share.
#if defined(SORDINO_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_VECTOR_INL_H
#undef SORDINO_VECTOR_INL_H
#else
#define SORDINO_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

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

// Fixes a value in a register. The compiler can then neither reorder a sum into one that spills,
// nor fold a secret mask into a load.
template <typename Vector>
HWY_INLINE void Pin(Vector& vector) {
  asm("" : "+v"(vector.raw));
}

// The nearest integers, for magnitudes under 2^22.
HWY_INLINE Ints RoundedProduct(Floats a, Floats b) {
  const Floats shift = hn::Set(kF, 0x1.8p23F);
  return hn::Sub(hn::BitCast(kI, hn::MulAdd(a, b, shift)), hn::BitCast(kI, shift));
}

// 2^x within 3 parts in a million, for x up to 120; exactly 1 at 0, and never less than 2^-100.
HWY_INLINE Floats Exp2(Floats x) {
  const Floats shift = hn::Set(kF, 0x1.8p23F);
  x = hn::Max(x, hn::Set(kF, -100.0F));
  const Floats shifted = hn::Add(x, shift);
  const Floats fraction = hn::Sub(x, hn::Sub(shifted, shift));
  Floats power = hn::MulAdd(fraction, hn::Set(kF, 9.58285e-3F), hn::Set(kF, 5.590643e-2F));
  power = hn::MulAdd(power, fraction, hn::Set(kF, 0.24024099F));
  power = hn::MulAdd(power, fraction, hn::Set(kF, 0.69312419F));
  power = hn::MulAdd(power, fraction, hn::Set(kF, 1.0F));
  const Ints exponent = hn::ShiftLeft<23>(hn::BitCast(kI, shifted));
  return hn::BitCast(kF, hn::Add(hn::BitCast(kI, power), exponent));
}

// In every lane. `values` is padded with zeros to whole vectors.
HWY_INLINE Floats SumOfSquares(const float* values, size_t count) {
  Floats sum = hn::Zero(kF);
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats value = hn::LoadU(kF, values + i);
    sum = hn::MulAdd(value, value, sum);
  }
  return hn::SumOfLanes(kF, sum);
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
