#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/add_normed.cc"
#include "base/simd.h"
#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

void AddNormedRow(const RmsNorm& norm, const float* in, float* out) {
  const size_t count = norm.weights.size();
  const float factor = hn::GetLane(InverseRms(in, count, norm.epsilon));
#pragma omp simd
  for (size_t i = 0; i < count; ++i) out[i] += in[i] * factor * norm.weights[i];
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(AddNormedRow);

void AddNormed(Workers& workers, const RmsNorm& norm, const CpuTensor& in, size_t rows,
               CpuTensor& out) {
  workers.Run(rows, [&](size_t row, size_t) {
    HWY_DYNAMIC_DISPATCH(AddNormedRow)(norm, in.Row(row), out.Row(row));
  });
}

}  // namespace sordino::cpu
#endif
