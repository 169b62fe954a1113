#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/add_then_norm.cc"
#include "base/simd.h"
#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// The rows' padding is zero, and stays so.
void AddThenNormRow(const LayerNorm& norm, const float* in, float* out) {
  const size_t count = norm.weights.size();
  Floats sums = hn::Zero(kF);
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats values = hn::Add(hn::Load(kF, out + i), hn::Load(kF, in + i));
    hn::Store(values, kF, out + i);
    sums = hn::Add(sums, values);
  }
  const float mean = hn::ReduceSum(kF, sums) / static_cast<float>(count);
#pragma omp simd
  for (size_t i = 0; i < count; ++i) out[i] -= mean;

  const float factor = hn::GetLane(InverseRms(out, count, norm.epsilon));
  const float* weights = norm.weights.data();
  const float* bias = norm.bias.data();
#pragma omp simd
  for (size_t i = 0; i < count; ++i) out[i] = out[i] * factor * weights[i] + bias[i];
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(AddThenNormRow);

void AddThenNorm(Workers& workers, const LayerNorm& norm, const CpuTensor& in, size_t rows,
                 CpuTensor& out) {
  workers.Run(rows, [&](size_t row, size_t) {
    HWY_DYNAMIC_DISPATCH(AddThenNormRow)(norm, in.Row(row), out.Row(row));
  });
}

}  // namespace sordino::cpu
#endif
