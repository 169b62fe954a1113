#include "oblivious/compact.h"

#include <algorithm>
#include <vector>

#include "base/result.h"
#include "oblivious/mask.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/compact.cc"
#include "base/simd.h"
#include "oblivious/move_step-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {

// Each kept value moves left by the number of gaps before it, one binary digit of that distance
// at a time, lowest first. No two values ever meet. A gap has value and distance zero. Both
// arrays have a vector of zeros after `count`.
void MoveLeft(uint32_t* values, uint32_t* distances, size_t count) {
  const hn::ScalableTag<uint32_t> d;
  for (size_t step = 1; step < count; step *= 2) {
    const auto digit = hn::Set(d, static_cast<uint32_t>(step));
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      MoveStep(values, distances, i, std::min(i + step, count), digit);
    }
  }
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(MoveLeft);

template <typename T>
Secret<uint32_t> CompactWords(std::span<Secret<T>> values, SecretView keep) {
  const size_t count = values.size();
  Check(keep.size() == count && count <= UINT32_MAX);
  std::vector<Secret<uint32_t>> words(count + kMaxVectorBytes);
  std::vector<Secret<uint32_t>> distances(words.size());
  Secret<uint32_t> gaps;
  for (size_t i = 0; i < count; ++i) {
    const Mask gap = Equal(keep[i], 0);
    words[i] = Secret<uint32_t>(values[i]) & (~gap).Bits<uint32_t>();
    distances[i] = gaps & (~gap).Bits<uint32_t>();
    gaps += gap.Bit<uint32_t>();
  }
  HWY_DYNAMIC_DISPATCH(MoveLeft)(Raw(words.data()), Raw(distances.data()), count);
  for (size_t i = 0; i < count; ++i) values[i] = Secret<T>(words[i]);
  return static_cast<uint32_t>(count) - gaps;
}

}  // namespace

Secret<uint32_t> Compact(std::span<SecretByte> values, SecretView keep) {
  return CompactWords(values, keep);
}

Secret<uint32_t> Compact(std::span<Secret<uint32_t>> values, SecretView keep) {
  return CompactWords(values, keep);
}

}  // namespace sordino::ct
#endif
