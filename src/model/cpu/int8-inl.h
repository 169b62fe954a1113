// The int8 format. A span of weights or inputs is rotated, and rounded under a scale of its own.
//
// With VNNI the span is the whole row, so a product is integer work from end to end.
//
// Without it, bytes multiply into 16-bit lanes, and widening each product would halve the speed.
// So the span is one group, and each half of it is summed in 16 bits: one lane takes the elements
// at 4i and 4i + 1, and its neighbour the rest. The scales bound the length of each such quarter,
// and by Cauchy-Schwarz its sum then fits, whatever the data.
#if defined(SORDINO_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_INT8_INL_H
#undef SORDINO_INT8_INL_H
#else
#define SORDINO_INT8_INL_H
#endif

#include "model/cpu/rotation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// Weights get more of the room, since their errors repeat in every token and do not average out.
constexpr float kMaxWeightLength = 198;
constexpr float kMaxInputLength = 161;
constexpr float kRoundingLength = 2;  // sqrt(16) / 2
static_assert((kMaxWeightLength + kRoundingLength) * (kMaxInputLength + kRoundingLength) < 32768);

// Weights are the unsigned operand of the byte product.
constexpr int kWeightOffset = 128;

enum class Operand { kWeights, kInputs };

constexpr size_t SpanGroups(size_t row_groups) { return kHasVnni ? row_groups : 1; }

// A span's parts, each of which is summed from a start of its own.
constexpr size_t kSpanParts = kHasVnni ? 1 : 2;

// Sums the lanes that feed the same 16-bit sum.
template <size_t kDistance = 1>
HWY_INLINE Floats SumHalves(Floats values) {
  if constexpr (kDistance != 2) values = hn::Add(values, SwapLanes<kDistance>(values));
  if constexpr (2 * kDistance < kLanes) return SumHalves<2 * kDistance>(values);
  return values;
}

// The smallest step that keeps a rounded span within its bounds, in every lane.
template <Operand kOperand>
HWY_INLINE Floats StepOf(std::span<const Group> span) {
  Floats largest = LargestMagnitude(span);
  if constexpr (kHasVnni) return hn::Mul(largest, hn::Set(kF, 1 / 126.99F));

  Floats squares[2] = {};
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroupVectors; ++i) {
    const Floats values = span[0][i];
    squares[i / 4] = hn::MulAdd(values, values, squares[i / 4]);
    if constexpr (kOperand == Operand::kInputs) {
      // The sum of two neighbouring products saturates, unless their inputs' sum fits a byte.
      largest = hn::Max(largest, hn::Abs(hn::Add(values, SwapLanes<1>(values))));
    }
  }
  constexpr float kMaxLength = kOperand == Operand::kWeights ? kMaxWeightLength : kMaxInputLength;
  const Floats by_length = hn::Mul(hn::Sqrt(hn::Max(SumHalves(squares[0]), SumHalves(squares[1]))),
                                   hn::Set(kF, 1 / kMaxLength));
  return hn::MaxOfLanes(kF, hn::Max(hn::Mul(largest, hn::Set(kF, 1 / 126.99F)), by_length));
}

// What a sum starts from, to cancel the weights' offset. Without VNNI it is two 16-bit halves, and
// sums wrap around on their way to the true value.
HWY_INLINE uint32_t StartFor(Ints input_sums) {
  if constexpr (kHasVnni) return hn::ReduceSum(kI, input_sums) * -kWeightOffset;
  const Ints halves = RoundedProduct(SumHalves(hn::ConvertTo(kF, input_sums)),
                                     hn::Set(kF, static_cast<float>(-kWeightOffset)));
  return (static_cast<uint32_t>(hn::GetLane(halves)) & 0xFFFFU) |
         static_cast<uint32_t>(hn::GetLane(hn::Shuffle1032(halves))) << 16U;
}

struct SpanScale {
  float scale;
  uint32_t starts[kSpanParts];
};

// Of a span that has been rotated. Group i goes to bytes + i * stride.
template <Operand kOperand>
HWY_INLINE SpanScale Quantize(std::span<const Group> span, int8_t* bytes, size_t stride) {
  const Floats step = StepOf<kOperand>(span);
  const Floats inverse = hn::Div(hn::Set(kF, 1.0F), step);
  Ints sums[kSpanParts] = {};
  for (const Group& group : span) {
#pragma GCC unroll 2
    for (size_t i = 0; i < kGroupVectors; i += 4) {
      Ints rounded[4];
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; ++j) rounded[j] = RoundedProduct(group[i + j], inverse);
      sums[i / 4] = hn::Add(
          sums[i / 4], hn::Add(hn::Add(rounded[0], rounded[1]), hn::Add(rounded[2], rounded[3])));
      auto packed = Narrow<int8_t>(rounded);
      if constexpr (kOperand == Operand::kWeights) packed = hn::Xor(packed, hn::SignBit(kI8));
      hn::StoreU(packed, kI8, bytes + i * kLanes);
    }
    bytes += stride;
  }
  // Each operand's scale takes half of the two rotations' gain.
  const float share = 1 / std::sqrt(static_cast<float>(span.size() * kGroup));
  SpanScale result{hn::GetLane(step) * share, {}};
  if constexpr (kOperand == Operand::kInputs) {
    for (size_t part = 0; part < kSpanParts; ++part) result.starts[part] = StartFor(sums[part]);
  }
  return result;
}

// Leaves in a span what Quantize lost of it.
HWY_INLINE void KeepRoundingErrors(std::span<Group> span) {
  const Floats step = StepOf<Operand::kInputs>(span);
  const Floats inverse = hn::Div(hn::Set(kF, 1.0F), step);
  for (Group& group : span) {
    for (Floats& values : group) {
      values = hn::NegMulAdd(hn::ConvertTo(kF, RoundedProduct(values, inverse)), step, values);
    }
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
