// The int8 format. A group of 64 weights or inputs is turned by a Hadamard matrix, which spreads
// its outliers and leaves dot products as they were, and is rounded under a scale of its own.
//
// Without VNNI, bytes multiply into 16-bit lanes, and widening each product would halve the
// speed. So a whole group is summed in 16 bits: one lane takes the elements at 4i and 4i + 1,
// and its neighbour the rest. The scales bound the length of each such half, and by
// Cauchy-Schwarz its sum then fits, whatever the data.
#if defined(SORDINO_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_INT8_INL_H
#undef SORDINO_INT8_INL_H
#else
#define SORDINO_INT8_INL_H
#endif

#include "model/cpu/tensor.h"
#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

constexpr size_t kGroupVectors = kGroup / kLanes;
using Group = Floats[kGroupVectors];

// Weights get more of the room, since their errors repeat in every token and do not average out.
constexpr float kMaxWeightLength = 198;
constexpr float kMaxInputLength = 160;
constexpr float kRoundingLength = 2.83F;  // sqrt(32) / 2
static_assert((kMaxWeightLength + kRoundingLength) * (kMaxInputLength + kRoundingLength) < 32768);

// Weights are the unsigned operand of the byte product.
constexpr int kWeightOffset = 128;

enum class Operand { kWeights, kInputs };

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

// Sums the lanes that belong to the same half of a group.
template <size_t kDistance = 1>
HWY_INLINE Floats SumHalves(Floats values) {
  if constexpr (kDistance != 2) values = hn::Add(values, SwapLanes<kDistance>(values));
  if constexpr (2 * kDistance < kLanes) return SumHalves<2 * kDistance>(values);
  return values;
}

// The smallest step that keeps a rounded group within its bounds, in every lane.
template <Operand kOperand>
HWY_INLINE Floats StepOf(const Group& group) {
  Floats largest = hn::Set(kF, 1e-20F);
  Floats squares = hn::Zero(kF);
#pragma GCC unroll 16
  for (const Floats values : group) {
    largest = hn::Max(largest, hn::Abs(values));
    squares = hn::MulAdd(values, values, squares);
    if constexpr (!kHasVnni && kOperand == Operand::kInputs) {
      // The sum of two neighbouring products saturates, unless their inputs' sum fits a byte.
      largest = hn::Max(largest, hn::Abs(hn::Add(values, SwapLanes<1>(values))));
    }
  }
  Floats step = hn::Mul(largest, hn::Set(kF, 1 / 126.99F));
  if constexpr (!kHasVnni) {
    constexpr float kMaxLength = kOperand == Operand::kWeights ? kMaxWeightLength : kMaxInputLength;
    step = hn::Max(step, hn::Mul(hn::Sqrt(SumHalves(squares)), hn::Set(kF, 1 / kMaxLength)));
  }
  return hn::MaxOfLanes(kF, step);
}

struct QuantizedGroup {
  int8_t values[kGroup];
  float scale;
  // For inputs: what a sum starts from, to cancel the weights' offset. Without VNNI it is two
  // 16-bit halves, and sums wrap around on their way to the true value.
  uint32_t start;
};

template <Operand kOperand>
HWY_INLINE void Quantize(Group& group, QuantizedGroup& out) {
  Hadamard(group);
  const Floats step = StepOf<kOperand>(group);
  const Floats inverse = hn::Div(hn::Set(kF, 1.0F), step);
  Ints sum = hn::Zero(kI);
#pragma GCC unroll 4
  for (size_t i = 0; i < kGroupVectors; i += 4) {
    Ints rounded[4];
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j) {
      rounded[j] = RoundedProduct(group[i + j], inverse);
      sum = hn::Add(sum, rounded[j]);
    }
    const auto bytes = hn::OrderedDemote2To(kI8, hn::OrderedDemote2To(kI16, rounded[0], rounded[1]),
                                            hn::OrderedDemote2To(kI16, rounded[2], rounded[3]));
    hn::StoreU(bytes, kI8, out.values + i * kLanes);
  }
  // Each operand's scale takes half of the two rotations' gain.
  out.scale = hn::GetLane(step) / 8;
  if constexpr (kOperand == Operand::kWeights) {
    out.start = 0;
  } else if constexpr (kHasVnni) {
    out.start = static_cast<uint32_t>(hn::ReduceSum(kI, sum) * -kWeightOffset);
  } else {
    const Ints halves = RoundedProduct(SumHalves(hn::ConvertTo(kF, sum)),
                                       hn::Set(kF, static_cast<float>(-kWeightOffset)));
    out.start = (static_cast<uint32_t>(hn::GetLane(halves)) & 0xFFFFU) |
                static_cast<uint32_t>(hn::GetLane(hn::Shuffle1032(halves))) << 16U;
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
