#include "tokenizer/haystack.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tokenizer/haystack.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::tokenizer::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;
constexpr size_t kLanes = hn::MaxLanes(ByteTag());

// A run that has reached the most that could be counted so far takes in the one before it.
void CountRuns(uint8_t* runs, size_t count) {
  const ByteTag d;
  for (size_t most = 1; most < kMaxKeyBytes; most *= 2) {
    for (size_t end = RoundUp(count, kLanes); end > 0; end -= kLanes) {
      uint8_t* at = runs + end - kLanes;
      const Bytes run = hn::LoadU(d, at);
      const Bytes full = hn::VecFromMask(d, hn::Eq(run, hn::Set(d, static_cast<uint8_t>(most))));
      hn::StoreU(hn::Add(run, hn::And(full, hn::LoadU(d, at - most))), d, at);
    }
  }
}

void MarkRepeats(const uint8_t* text, size_t count, uint8_t* flags) {
  const ByteTag d;
  for (size_t i = 0; i < count; i += kLanes) {
    const Bytes difference =
        hn::Xor(hn::LoadU(d, text + i), hn::LoadU(d, text + i - kRepeatDistance));
    hn::StoreU(hn::SaturatedSub(hn::Set(d, 1), difference), d, flags + i);
  }
}

}  // namespace sordino::tokenizer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::tokenizer {
namespace {

HWY_EXPORT(CountRuns);
HWY_EXPORT(MarkRepeats);

}  // namespace

Plane::Plane(SecretView bytes)
    : size_(bytes.size()), bytes_(kMaxKeyBytes + RoundUp(size_ + 1, kTilePositions)) {
  std::ranges::copy(bytes, data());
}

Plane RunLengths(SecretView flags) {
  Plane runs(flags);
  HWY_DYNAMIC_DISPATCH(CountRuns)(ct::Raw(runs.data()), runs.size());
  return runs;
}

Haystack::Haystack(SecretView text, Plane text_rooms)
    : bytes(text), repeats(text), rooms(std::move(text_rooms)) {
  HWY_DYNAMIC_DISPATCH(MarkRepeats)(ct::Raw(bytes.data()), text.size(), ct::Raw(repeats.data()));
  HWY_DYNAMIC_DISPATCH(CountRuns)(ct::Raw(repeats.data()), text.size());
}

size_t Haystack::padded_size() const { return RoundUp(bytes.size(), ct::kScanQueries); }

}  // namespace sordino::tokenizer
#endif
