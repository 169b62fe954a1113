// One attention head's query, key or value.
#if defined(SORDINO_HEAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_HEAD_INL_H
#undef SORDINO_HEAD_INL_H
#else
#define SORDINO_HEAD_INL_H
#endif

#include "model/cpu/kv_pages.h"
#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

class Head {
 public:
  // Zero, until it is loaded.
  explicit Head(const KvPages& store) : size_(store.shape().head_size), width_(store.width()) {
    std::memset(values_, 0, width_ * sizeof(float));
  }

  void Load(const float* values) { std::memcpy(values_, values, size_ * sizeof(float)); }
  void Store(float* values) const { std::memcpy(values, values_, size_ * sizeof(float)); }

  void Load(const int16_t* values, float scale) {
#pragma omp simd
    for (size_t i = 0; i < width_; ++i) values_[i] = static_cast<float>(values[i]) * scale;
  }

  // Rounds to a vector no longer than 32,767, so that the product of two fits 32 bits. Returns
  // the scale.
  float Quantize(int16_t* out) const {
    constexpr float kLength = 32750;  // Leaves room for the rounding.
    const Floats length = hn::Sqrt(hn::Max(SumOfSquares(values_, width_), hn::Set(kF, 1e-30F)));
    const Floats inverse = hn::Div(hn::Set(kF, kLength), length);
    const hn::Rebind<int16_t, IntTag> narrow;
    for (size_t i = 0; i < width_; i += kLanes) {
      hn::StoreU(hn::DemoteTo(narrow, RoundedProduct(hn::Load(kF, values_ + i), inverse)), narrow,
                 out + i);
    }
    return hn::GetLane(length) * (1 / kLength);
  }

  void Normalize(const RmsNorm& norm) {
    const float factor = hn::GetLane(InverseRms(values_, size_, norm.epsilon));
#pragma omp simd
    for (size_t i = 0; i < size_; ++i) values_[i] = values_[i] * factor * norm.weights[i];
  }

  void Rotate(const Rotations& rotations, size_t row) {
    const size_t pairs = rotations.pairs;
    const float* cosines = &rotations.cosines[row * pairs];
    const float* sines = &rotations.sines[row * pairs];
#pragma omp simd
    for (size_t i = 0; i < pairs; ++i) {
      const float first = values_[i];
      const float second = values_[i + pairs];
      values_[i] = first * cosines[i] - second * sines[i];
      values_[i + pairs] = second * cosines[i] + first * sines[i];
    }
  }

 private:
  HWY_ALIGN float values_[kMaxHeadSize];
  size_t size_;
  size_t width_;
};

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
