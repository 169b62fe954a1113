#include "tokenizer/nfc_kernels.h"

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tokenizer/nfc_kernels.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::tokenizer::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using ct::Mask;

// Odd-even transposition, which is stable and sorts n elements in n rounds.
void SwapNeighbours(uint32_t* parts, size_t count) {
  const hn::ScalableTag<uint32_t> d;
  for (size_t round = 0; round < kMaxSortedMarks; ++round) {
    for (size_t i = round % 2; i < count; i += 2 * hn::Lanes(d)) {
      hn::Vec<decltype(d)> left, right;
      hn::LoadInterleaved2(d, parts + i, left, right);
      const auto right_class = hn::ShiftRight<kClassShift>(right);
      const auto swaps = hn::AndNot(hn::Eq(right_class, hn::Zero(d)),
                                    hn::Gt(hn::ShiftRight<kClassShift>(left), right_class));
      hn::StoreInterleaved2(hn::IfThenElse(swaps, right, left), hn::IfThenElse(swaps, left, right),
                            d, parts + i);
    }
  }
}

// The number of the pair's composite, or zero.
HWY_INLINE Word FindComposite(const NfcTables& tables, Word key) {
  const hn::ScalableTag<uint16_t> d;
  const auto wanted = hn::Set(d, static_cast<uint16_t>(key.raw()));
  const auto pick = [&](size_t i) HWY_ATTR {
    const auto hit = hn::VecFromMask(d, hn::Eq(wanted, hn::LoadU(d, &tables.pair_keys[i])));
    return hn::And(hit, hn::LoadU(d, &tables.pair_composites[i]));
  };
  constexpr size_t kLanes = hn::MaxLanes(d);
  auto found = hn::Zero(d);
  for (size_t i = 0; i < tables.pair_keys.size(); i += 4 * kLanes) {
    found = hn::Or(found, hn::Or3(hn::Or(pick(i), pick(i + kLanes)), pick(i + 2 * kLanes),
                                  pick(i + 3 * kLanes)));
  }
  return hn::ReduceMax(d, found);
}

// The syllable that two Hangul characters make, or zero.
HWY_INLINE Word ComposeHangul(Word starter, Word next) {
  const Word leading = starter - kLeadingBase;
  const Word vowel = next - kVowelBase;
  const Word syllable = starter - kSyllableBase;
  const Word trailing = next - kTrailingBase;
  const Word quotient = syllable * 9363 >> 18;  // By kTrailingCount, exact for syllables.
  const Mask opens = ct::Less(leading, kLeadingCount) & ct::Less(vowel, kVowelCount);
  const Mask closes = ct::Less(syllable, kSyllableCount) &
                      ct::Equal(quotient * kTrailingCount, syllable) &
                      ct::InRange(trailing, 1, kTrailingCount - 1);
  const Word opened = kSyllableBase + (leading * kVowelCount + vowel) * kTrailingCount;
  return (opened & opens.Bits<uint32_t>()) | ((starter + trailing) & closes.Bits<uint32_t>());
}

// For each part, what it makes with the starter before it: a composite's number, a Hangul syllable,
// which is higher than any of those, or zero.
void FindComposites(const NfcTables& tables, std::span<const Word> parts, const Word* roles,
                    Word* made) {
  Word first;     // The starter's number.
  Word previous;  // The code point just before, after composing.
  Word blocked;   // Classes below this do not reach the starter.
  for (size_t i = 0; i < parts.size(); ++i) {
    const Word code_point = parts[i] & kCodePointMask;
    const Word combining_class = parts[i] >> kClassShift;
    const Mask reaches = ~ct::Less(combining_class, blocked);
    const Word second = roles[i] & ((1U << kSecondBits) - 1) & reaches.Bits<uint32_t>();
    const Word number = FindComposite(tables, first << kSecondBits | second);
    const Word syllable = ComposeHangul(previous, code_point);
    made[i] = number | syllable;

    const Mask stays = ct::Equal(made[i], 0);
    const Mask is_starter = ct::Equal(combining_class, 0);
    const Word as_first = number & ct::Less(number, 1U << kFirstBits).Bits<uint32_t>();
    first = ct::Select(stays, ct::Select(is_starter, roles[i] >> kSecondBits, first), as_first);
    previous = ct::Select(stays, code_point, syllable);
    blocked =
        ct::Select(stays & reaches, combining_class + 1, blocked) & (~is_starter).Bits<uint32_t>();
  }
}

}  // namespace sordino::tokenizer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::tokenizer {
namespace {

HWY_EXPORT(SwapNeighbours);
HWY_EXPORT(FindComposites);

}  // namespace

void SortMarks(Words& parts) {
  const size_t count = parts.size();
  parts.resize(count + kMaxVectorBytes);
  HWY_DYNAMIC_DISPATCH(SwapNeighbours)(ct::Raw(parts.data()), count);
  parts.resize(count);
}

void ComposeParts(const NfcTables& tables, std::span<Word> parts) {
  const Words roles = tables.roles.LookUp(
      Tabulate(parts.size(), [=](size_t i) { return parts[i] & kCodePointMask; }));
  Words made(parts.size());
  HWY_DYNAMIC_DISPATCH(FindComposites)(tables, parts, roles.data(), made.data());
  const Words composites = tables.composites.LookUp(made);

  // The last composite of each starter travels back to it, with the flags of what it took in.
  constexpr uint32_t kFlags = ((1U << kClassShift) - 1) & ~kCodePointMask;
  Word composite, flags;
  for (size_t i = parts.size(); i-- > 0;) {
    const ct::Mask taken = ~ct::Equal(made[i], 0);
    const ct::Mask starter = ~taken & ct::Equal(parts[i] >> kClassShift, 0);
    const ct::Mask carrying = ~ct::Equal(composite, 0);
    const Word here = ct::Select(ct::Less(made[i], kSyllableBase), composites[i], made[i]);
    flags |= parts[i] & kFlags & (taken | starter).Bits<uint32_t>();
    parts[i] =
        ct::Select(starter & carrying, composite | flags, parts[i]) & (~taken).Bits<uint32_t>();
    composite = ct::Select(taken & ~carrying, here, composite) & (~starter).Bits<uint32_t>();
    flags &= (~starter).Bits<uint32_t>();
  }
}

}  // namespace sordino::tokenizer
#endif
