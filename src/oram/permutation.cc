#include "oram/permutation.h"

#include <sodium.h>

#include <algorithm>
#include <bit>

#include "base/numbers.h"
#include "base/result.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oram/permutation.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::oram::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::ScalableTag<uint8_t> kBytes;
using Vector = hn::Vec<decltype(kWords)>;

// A value has a block of 128 bits to itself, and lies in its first lane.
constexpr size_t kBlockLanes = 4;
constexpr size_t kLanes = hn::MaxLanes(kWords);
// Enough at once to hide AES's latency.
constexpr size_t kVectors = kLanes == 16 ? 8 : 4;
constexpr size_t kGroup = kVectors * kLanes / kBlockLanes;

HWY_INLINE void Encrypt(const Vector (&in)[kVectors], const uint8_t* keys,
                        Vector (&out)[kVectors]) {
  hn::Vec<decltype(kBytes)> states[kVectors];
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectors; ++i) {
    states[i] = hn::Xor(hn::BitCast(kBytes, in[i]), hn::LoadDup128(kBytes, keys));
  }
  for (size_t round = 1; round < Permutation::kAesKeys; ++round) {
    const auto key = hn::LoadDup128(kBytes, keys + 16 * round);
#pragma GCC unroll 8
    for (auto& state : states) state = hn::AESRound(state, key);
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectors; ++i) out[i] = hn::BitCast(kWords, states[i]);
}

}  // namespace

void Feistel(std::span<Index> values, const uint8_t* keys, unsigned low_bits, uint32_t highs) {
  const Vector low_mask = hn::Dup128VecFromValues(kWords, (1U << low_bits) - 1, 0, 0, 0);
  const Vector radix = hn::Dup128VecFromValues(kWords, highs, 0, 0, 0);
  const int shift = static_cast<int>(low_bits);
  for (size_t first = 0; first < values.size(); first += kGroup) {
    const std::span group = values.subspan(first, std::min(kGroup, values.size() - first));
    HWY_ALIGN uint32_t spread[kVectors * kLanes] = {};
    for (size_t i = 0; i < group.size(); ++i) spread[i * kBlockLanes] = group[i].raw();
    Vector low[kVectors], high[kVectors], noise[kVectors];
    for (size_t i = 0; i < kVectors; ++i) {
      low[i] = hn::And(hn::Load(kWords, spread + i * kLanes), low_mask);
      high[i] = hn::ShiftRightSame(hn::Load(kWords, spread + i * kLanes), shift);
    }
    for (size_t round = 0; round < Permutation::kRounds; round += 2) {
      Encrypt(high, keys + round * Permutation::kAesKeys * 16, noise);
      for (size_t i = 0; i < kVectors; ++i) low[i] = hn::Xor(low[i], hn::And(noise[i], low_mask));
      Encrypt(low, keys + (round + 1) * Permutation::kAesKeys * 16, noise);
      for (size_t i = 0; i < kVectors; ++i) {
        const Vector step = hn::ShiftRight<22>(hn::Mul(hn::ShiftRight<10>(noise[i]), radix));
        const Vector sum = hn::Add(high[i], step);
        high[i] = hn::Min(sum, hn::Sub(sum, radix));
      }
    }
    for (size_t i = 0; i < kVectors; ++i) {
      hn::Store(hn::Or(hn::ShiftLeftSame(high[i], shift), low[i]), kWords, spread + i * kLanes);
    }
    for (size_t i = 0; i < group.size(); ++i) group[i] = spread[i * kBlockLanes];
  }
}

}  // namespace sordino::oram::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::oram {

HWY_EXPORT(Feistel);

Permutation::Permutation(size_t least)
    : low_bits_(std::max<unsigned>(3, (std::bit_width(least - 1) + 1) / 2)),
      highs_(static_cast<uint32_t>(((least - 1) >> low_bits_) + 1)) {
  Check(low_bits_ <= 10 && sodium_init() >= 0);
}

void Permutation::Rekey() {
  std::vector<uint8_t> random(kRounds * kAesKeys * 16);
  randombytes_buf(random.data(), random.size());
  keys_ = Classify(random);
}

void Permutation::Apply(std::span<Index> values) const {
  HWY_DYNAMIC_DISPATCH(Feistel)(values, ct::Raw(keys_.data()), low_bits_, highs_);
}

}  // namespace sordino::oram
#endif
