#pragma once

#include "base/memory.h"
#include "base/numbers.h"
#include "model/device.h"

namespace sordino::cpu {

// Products take their inputs this many at a time.
constexpr size_t kGroup = 64;

// Secret activations. Each row is padded with zeros to whole groups.
class CpuTensor final : public Tensor {
 public:
  CpuTensor(size_t max_rows, size_t columns)
      : columns_(columns),
        stride_(RoundUp(columns, kGroup)),
        values_(max_rows * stride_ * sizeof(float)) {}

  size_t columns() const { return columns_; }
  size_t stride() const { return stride_; }
  float* Row(size_t row) { return values_.As<float>() + row * stride_; }
  const float* Row(size_t row) const { return values_.As<float>() + row * stride_; }

 private:
  size_t columns_;
  size_t stride_;
  Mapping values_;
};

}  // namespace sordino::cpu
