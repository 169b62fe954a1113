// One attention head's query, key or value, and how it is rounded.
#if defined(SORDINO_HEAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_HEAD_INL_H
#undef SORDINO_HEAD_INL_H
#else
#define SORDINO_HEAD_INL_H
#endif

#include <optional>

#include "model/cpu/int8-inl.h"
#include "model/cpu/kv_pages.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// For KV whose elements are T.
template <typename T>
struct KvFormat {
  static constexpr bool kIsBytes = sizeof(T) == 1;
  static constexpr size_t kPerWord = sizeof(uint32_t) / sizeof(T);
  // A block's weights are rounded under one scale. Its products with values must fit 32 bits.
  static constexpr size_t kBlockKeys = kIsBytes ? 256 : 128;
  static constexpr float kMaxWeight = kIsBytes ? 255 : 4095;
  static constexpr float kMaxValue = kIsBytes ? 127 : 4095;
  static_assert(kBlockKeys * kMaxWeight * kMaxValue < 0x1p31);
};

// Calls run.template operator()<T>() with the store's kind of element.
template <typename Run>
HWY_INLINE void WithElement(const KvPages& store, const Run& run) {
  if constexpr (kHasVnni) {
    if (store.has_bytes()) return run.template operator()<int8_t>();
  }
  run.template operator()<int16_t>();
}

template <typename T>
class Head {
 public:
  explicit Head(const KvPages& store)
      : size_(store.shape().head_size), width_(store.width()), words_(store.head_words()) {
    std::memset(values_, 0, RoundUp(size_, kGroup) * sizeof(float));
  }

  void Load(const float* values) {
    size_t i = 0;
    for (; i + kLanes <= size_; i += kLanes) hn::Store(hn::LoadU(kF, values + i), kF, values_ + i);
    for (; i < width_; ++i) values_[i] = i < size_ ? values[i] : 0;
  }

  // Loads a query or a key, and norms and rotates it.
  void Load(const float* values, const std::optional<RmsNorm>& norm, const Rotations& rotations,
            size_t row) {
    Load(values);
    if (norm) {
      const float factor = hn::GetLane(InverseRms(values_, size_, norm->epsilon));
#pragma omp simd
      for (size_t i = 0; i < size_; ++i) values_[i] = values_[i] * factor * norm->weights[i];
    }
    Rotate(rotations, row);
  }

  void Rotate(const Rotations& rotations, size_t row) {
    const size_t pairs = rotations.pairs;
    const float* cosines = rotations.cosines.data() + row * pairs;
    const float* sines = rotations.sines.data() + row * pairs;
#pragma omp simd
    for (size_t i = 0; i < pairs; ++i) {
      const float first = values_[i];
      const float second = values_[i + pairs];
      values_[i] = first * cosines[i] - second * sines[i];
      values_[i + pairs] = second * cosines[i] + first * sines[i];
    }
  }

  // Rounds a query, as kInputs, or a key. Bytes are the int8 format, a group at a time. Shorts make
  // a vector no longer than 32,767, so that the product of two fits 32 bits.
  template <Operand kOperand>
  SpanScale Round(uint32_t* words) {
    if constexpr (Format::kIsBytes) {
      for (Group& group : Groups()) Hadamard(group);
      SpanScale result = Quantize<kOperand>(Groups(), reinterpret_cast<int8_t*>(words), kGroup);
      result.scale *= std::sqrt(static_cast<float>(Groups().size()));
      return result;
    } else {
      constexpr float kLength = 32750;  // Leaves room for the rounding.
      const Floats length = hn::Sqrt(hn::Max(SumOfSquares(values_, width_), hn::Set(kF, 1e-30F)));
      const Floats inverse = hn::Div(hn::Set(kF, kLength), length);
      for (size_t i = 0; i < width_; i += 2 * kLanes) {
        const Ints rounded[2] = {RoundedProduct(hn::Load(kF, values_ + i), inverse),
                                 RoundedProduct(hn::Load(kF, values_ + i + kLanes), inverse)};
        hn::StoreU(Narrow<T>(rounded), kI16, reinterpret_cast<T*>(words) + i);
      }
      return {hn::GetLane(length) * (1 / kLength), {}};
    }
  }

  void StoreKey(HeadPage& page, size_t slot) {
    uint32_t words[kMaxHeadSize / Format::kPerWord];
    page.key_scales[slot] = Round<Operand::kWeights>(words).scale;
    for (size_t i = 0; i < words_; ++i) page.Keys()[i * kPageTokens + slot] = words[i];
  }

  void LoadKey(HeadPage& page, size_t slot) {
    using Stored = std::conditional_t<Format::kIsBytes, uint8_t, T>;
    Stored elements[kMaxHeadSize];
    for (size_t i = 0; i < words_; ++i) {
      std::memcpy(elements + i * Format::kPerWord, &page.Keys()[i * kPageTokens + slot], 4);
    }
    const Ints offset = hn::Set(kI, Format::kIsBytes ? kWeightOffset : 0);
    const Floats scale = hn::Set(kF, page.key_scales[slot] * (Format::kIsBytes ? 0.125F : 1));
    for (size_t i = 0; i < width_; i += kLanes) {
      const Ints stored = hn::PromoteTo(kI, hn::LoadU(hn::Rebind<Stored, IntTag>(), elements + i));
      hn::Store(hn::Mul(hn::ConvertTo(kF, hn::Sub(stored, offset)), scale), kF, values_ + i);
    }
    if constexpr (Format::kIsBytes) {
      for (Group& group : Groups()) Hadamard(group);
    }
  }

  // It rewrites its neighbours' words too, so one page is for one thread.
  void StoreValue(HeadPage& page, size_t slot) {
    const Floats inverse = hn::Div(hn::Set(kF, Format::kMaxValue), LargestMagnitude(Groups()));
    page.value_inverse_scales[slot] = hn::GetLane(inverse);
    page.value_log_scales[slot] = -hn::GetLane(Log(inverse)) * kLog2E;
    for (size_t i = 0; i < width_; i += kLanes) {
      PutElements(RoundedProduct(hn::Load(kF, values_ + i), inverse), page, slot, i);
    }
  }

  void CopyValue(HeadPage& from, size_t from_slot, HeadPage& to, size_t to_slot) const {
    to.value_inverse_scales[to_slot] = from.value_inverse_scales[from_slot];
    to.value_log_scales[to_slot] = from.value_log_scales[from_slot];
    for (size_t i = 0; i < width_; i += kLanes) {
      const Ints words = LoadWords(ValueWords(from, from_slot) + i);
      PutElements(hn::ShiftRightSame(words, ShiftOf(from_slot)), to, to_slot, i);
    }
  }

 private:
  using Format = KvFormat<T>;
  static constexpr int kBits = 8 * sizeof(T);

  std::span<Group> Groups() {
    return {reinterpret_cast<Group*>(values_), DivideUp(width_, kGroup)};
  }

  static int ShiftOf(size_t slot) { return static_cast<int>(slot % Format::kPerWord) * kBits; }
  uint32_t* ValueWords(HeadPage& page, size_t slot) const {
    return page.Values(words_) + slot / Format::kPerWord * width_;
  }

  // Takes the low bits of each lane.
  HWY_INLINE void PutElements(Ints elements, HeadPage& page, size_t slot, size_t first) const {
    auto* words = reinterpret_cast<int32_t*>(ValueWords(page, slot) + first);
    const Ints own = hn::ShiftLeftSame(hn::Set(kI, (1 << kBits) - 1), ShiftOf(slot));
    const Ints shifted = hn::ShiftLeftSame(elements, ShiftOf(slot));
    hn::Store(hn::BitwiseIfThenElse(own, shifted, hn::Load(kI, words)), kI, words);
  }

  HWY_ALIGN float values_[kMaxHeadSize];
  size_t size_;
  size_t width_;
  size_t words_;
};

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
