#include "oblivious/utf8.h"

#include <algorithm>
#include <vector>

#include "oblivious/compact.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/utf8.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Zero if each of `count` bytes may follow the three before it.
uint8_t Utf8Faults(const uint8_t* bytes, size_t count) {
  const hn::ScalableTag<uint8_t> d;
  auto faults = hn::Zero(d);
  for (const uint8_t* at = bytes; at < bytes + count; at += hn::Lanes(d)) {
    const auto within = [&](int back, uint8_t low, uint8_t high) HWY_ATTR {
      const auto offset = hn::Sub(hn::LoadU(d, at - back), hn::Set(d, low));
      return hn::VecFromMask(d, hn::Le(offset, hn::Set(d, high - low)));
    };
    const auto due = hn::Or3(within(1, 0xC0, 0xFF), within(2, 0xE0, 0xFF), within(3, 0xF0, 0xFF));
    faults = hn::Or(faults, hn::Xor(due, within(0, 0x80, 0xBF)));
    faults = hn::Or3(faults, within(0, 0xC0, 0xC1), within(0, 0xF5, 0xFF));
    faults = hn::OrAnd(faults, within(1, 0xE0, 0xE0), within(0, 0x80, 0x9F));  // Overlong.
    faults = hn::OrAnd(faults, within(1, 0xF0, 0xF0), within(0, 0x80, 0x8F));  // Overlong.
    faults = hn::OrAnd(faults, within(1, 0xED, 0xED), within(0, 0xA0, 0xBF));  // A surrogate.
    faults = hn::OrAnd(faults, within(1, 0xF4, 0xF4), within(0, 0x90, 0xBF));  // Over U+10FFFF.
  }
  return hn::ReduceMax(d, faults);
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(Utf8Faults);

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

// What a character still needs: how many bytes, and the range of the next.
struct Expectation {
  SecretByte count, low, high;
};

Expectation AfterFirstByte(SecretByte byte) {
  const SecretByte count =
      (InRange(byte, 0xC2, 0xF4).Bit<uint8_t>() + InRange(byte, 0xE0, 0xF4).Bit<uint8_t>()) +
      InRange(byte, 0xF0, 0xF4).Bit<uint8_t>();
  return {
      count,
      Select(Equal(byte, 0xE0), SecretByte(0xA0), Select<uint8_t>(Equal(byte, 0xF0), 0x90, 0x80)),
      Select(Equal(byte, 0xED), SecretByte(0x9F), Select<uint8_t>(Equal(byte, 0xF4), 0x8F, 0xBF))};
}

struct Role {
  Mask present;
  Mask continues;  // It extends the character before it.
  Mask completes;
};

}  // namespace

Mask IsValidUtf8(SecretView text) {
  constexpr size_t kBefore = 3;
  SecretText padded(kBefore + text.size() + kMaxVectorBytes);
  std::ranges::copy(text, padded.begin() + kBefore);
  // One byte more, which shows up a character that is cut short.
  const SecretByte faults =
      HWY_DYNAMIC_DISPATCH(Utf8Faults)(Raw(padded.data()) + kBefore, text.size() + 1);
  return Equal(faults, 0);
}

RepairedText Utf8Repairer::Push(SecretView padded, Secret<uint32_t> length, Mask last) {
  SecretText input(held_.size() + padded.size());
  std::ranges::copy(padded, std::ranges::copy(held_, input.begin()).out);

  std::vector<Role> roles(input.size());
  Expectation expected;
  for (size_t i = 0; i < input.size(); ++i) {
    const SecretByte byte = input[i];
    const Mask present = i < held_.size()
                             ? ~Equal(byte, 0)
                             : Less(Secret(static_cast<uint32_t>(i - held_.size())), length);
    const Mask continues =
        present & ~Equal(expected.count, 0) & InRange(byte, expected.low, expected.high);
    const Expectation fresh = AfterFirstByte(byte);
    const SecretByte count = Select(continues, expected.count - 1, fresh.count);
    roles[i] = {present, continues, present & Equal(count, 0) & (continues | Less(byte, 0x80))};
    expected = {Select(present, count, expected.count), Select<uint8_t>(continues, 0x80, fresh.low),
                Select<uint8_t>(continues, 0xBF, fresh.high)};
    held_ = {Select(present, held_[1] & continues.Bits<uint8_t>(), held_[0]),
             Select(present, held_[2] & continues.Bits<uint8_t>(), held_[1]),
             Select(present, byte, held_[2])};
  }
  Mask waiting = ~Equal(expected.count, 0) & ~last;
  for (SecretByte& byte : held_) byte &= waiting.Bits<uint8_t>();

  // Backwards, since a character's end decides what becomes of its start.
  SecretText output(input.size() * kReplacement.size());
  SecretText keep(output.size());
  Mask completed_later;
  for (size_t i = input.size(); i-- > 0;) {
    const Role& role = roles[i];
    const Mask valid = role.completes | completed_later;
    const Mask starts = role.present & ~role.continues;
    const Mask replaced = starts & ~valid & ~waiting;
    for (size_t k = 0; k < kReplacement.size(); ++k) {
      output[i * kReplacement.size() + k] = Select(valid, input[i], View(kReplacement)[k]);
      keep[i * kReplacement.size() + k] = (replaced | (valid & Mask(k == 0))).Bit<uint8_t>();
    }
    completed_later = valid & role.continues;
    waiting &= ~starts;
  }
  const Secret<uint32_t> kept = Compact(output, keep);
  // What was held back yields one character at most.
  const size_t max_characters = padded.size() + 1;
  output.resize(max_characters * kReplacement.size());
  return {std::move(output), kept, max_characters};
}

}  // namespace sordino::ct
#endif
