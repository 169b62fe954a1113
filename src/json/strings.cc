#include "json/strings.h"

#include <algorithm>
#include <string>

#include "json/escape.h"
#include "oblivious/compact.h"
#include "oblivious/mask.h"
#include "oblivious/utf8.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "json/strings.cc"
#include "base/simd.h"

#ifndef SORDINO_JSON_STRINGS_ONCE
#define SORDINO_JSON_STRINGS_ONCE
namespace sordino::json {

// One byte of each for each byte of the body. Those that are read lie between margins of zeros.
struct Columns {
  const uint8_t* body;
  const uint8_t* inside;   // All ones between a string's quotes.
  const uint8_t* escaped;  // All ones after a backslash that starts an escape.
  uint8_t* output;
  uint8_t* keep;
};

struct EscapeFaults {
  uint8_t control, escape, surrogate;
};

}  // namespace sordino::json
#endif

HWY_BEFORE_NAMESPACE();
namespace sordino::json::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<Tag>;

HWY_INLINE Bytes Load(const uint8_t* at) { return hn::LoadU(Tag(), at); }
HWY_INLINE Bytes All(uint8_t value) { return hn::Set(Tag(), value); }
HWY_INLINE Bytes Is(Bytes bytes, uint8_t value) {
  return hn::VecFromMask(Tag(), hn::Eq(bytes, All(value)));
}
HWY_INLINE Bytes Below(Bytes bytes, uint8_t limit) {
  return hn::VecFromMask(Tag(), hn::Lt(bytes, All(limit)));
}
HWY_INLINE Bytes Pick(Bytes mask, Bytes yes, Bytes no) {
  return hn::BitwiseIfThenElse(mask, yes, no);
}

HWY_INLINE Bytes IsHex(Bytes bytes) {
  return Below(bytes - All('0'), 10) | Below((bytes | All(0x20)) - All('a'), 6);
}
HWY_INLINE Bytes Nibble(const uint8_t* at) {
  return (Load(at) + hn::AndNot(Below(Load(at), 'A'), All(9))) & All(15);
}

// The \uXXXX escapes whose `u` is at given places.
struct CodeUnit {
  HWY_INLINE CodeUnit(const Columns& columns, ptrdiff_t at)
      : present(Load(columns.escaped + at) & Is(Load(columns.body + at), 'u')),
        high(hn::ShiftLeft<4>(Nibble(columns.body + at + 1)) | Nibble(columns.body + at + 2)),
        low(hn::ShiftLeft<4>(Nibble(columns.body + at + 3)) | Nibble(columns.body + at + 4)) {}

  HWY_INLINE Bytes Leads() const { return present & Is(high & All(0xFC), 0xD8); }
  HWY_INLINE Bytes Trails() const { return present & Is(high & All(0xFC), 0xDC); }
  HWY_INLINE Bytes IsAscii() const { return Is(high, 0) & Below(low, 0x80); }
  HWY_INLINE Bytes MiddleBits() const {
    return (hn::ShiftLeft<2>(high) | hn::ShiftRight<6>(low)) & All(0x3F);
  }
  // Of the character that a leading surrogate starts.
  HWY_INLINE Bytes Plane() const { return (MiddleBits() & All(15)) + All(1); }

  Bytes present, high, low;
};

// Decides what each byte becomes from its neighbours alone. A \uXXXX leaves up to three bytes in
// the places of its first three digits, and each half of a surrogate pair leaves two.
EscapeFaults Unescape(const Columns& columns, ptrdiff_t count) {
  constexpr ptrdiff_t kUnitBytes = kMaxEscapeBytes;
  Bytes bad_control = All(0), bad_escape = All(0), bad_surrogate = All(0);
  for (ptrdiff_t i = 0; i < count; i += static_cast<ptrdiff_t>(hn::Lanes(Tag()))) {
    const Bytes byte = Load(columns.body + i);
    const Bytes inside = Load(columns.inside + i);
    const Bytes escaped = Load(columns.escaped + i);
    bad_control |= inside & Below(byte, ' ');

    Bytes output = byte;
    Bytes known = Is(byte, '"') | Is(byte, '\\') | Is(byte, '/') | Is(byte, 'u');
    for (const auto& [control, letter] : kShortEscapes) {
      output = Pick(escaped & Is(byte, letter), All(control), output);
      known |= Is(byte, letter);
    }
    bad_escape |= hn::AndNot(known, escaped);

    const CodeUnit first(columns, i - 1), second(columns, i - 2), third(columns, i - 3);
    const Bytes is_digit =
        first.present | second.present | third.present | CodeUnit(columns, i - 4).present;
    bad_escape |= hn::AndNot(IsHex(byte), is_digit);
    const CodeUnit before(columns, i - 2 - kUnitBytes);
    bad_surrogate |= before.Leads() ^ second.Trails();

    const Bytes first_kept =
        hn::AndNot(Below(first.high, 8) | first.Leads() | first.Trails(), first.present);
    output = Pick(first_kept, All(0xE0) | hn::ShiftRight<4>(first.high), output);

    const Bytes second_kept = hn::AndNot(second.IsAscii(), second.present);
    const Bytes middle = Pick(Below(second.high, 8), All(0xC0), All(0x80)) | second.MiddleBits();
    output = Pick(second_kept, middle, output);
    output = Pick(second.Leads(), All(0xF0) | hn::ShiftRight<2>(second.Plane()), output);
    const Bytes joint = hn::ShiftLeft<4>(before.low & All(3)) | (second.MiddleBits() & All(15));
    output = Pick(second.Trails(), All(0x80) | joint, output);

    const Bytes lead_end =
        hn::ShiftLeft<4>(third.Plane() & All(3)) | (hn::ShiftRight<2>(third.low) & All(15));
    const Bytes end = All(0x80) | Pick(third.Leads(), lead_end, third.low & All(0x3F));
    output = Pick(third.present, Pick(third.IsAscii(), third.low, end), output);

    const Bytes dropped = Load(columns.escaped + i + 1) | (escaped & Is(byte, 'u')) | is_digit;
    hn::StoreU(output, Tag(), columns.output + i);
    hn::StoreU(hn::Not(dropped) | first_kept | second_kept | third.present, Tag(),
               columns.keep + i);
  }
  return {hn::ReduceMax(Tag(), bad_control), hn::ReduceMax(Tag(), bad_escape),
          hn::ReduceMax(Tag(), bad_surrogate)};
}

}  // namespace sordino::json::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::json {
namespace {

HWY_EXPORT(Unescape);

// How far Unescape looks either way, rounded up.
constexpr size_t kReach = 16;
constexpr unsigned kInsideBit = 8;

// Fills in `inside` and `escaped`, and tells whether the last string is left open.
ct::Mask FindStrings(SecretView body, SecretByte* inside, SecretByte* escaped) {
  ct::Mask open;
  ct::Mask after_backslash;
  for (size_t i = 0; i < body.size(); ++i) {
    const ct::Mask quote = ct::Equal(body[i], '"') & ~after_backslash;
    inside[i] = (open & ~quote).Bits<uint8_t>();
    escaped[i] = after_backslash.Bits<uint8_t>();
    after_backslash = open & ct::Equal(body[i], '\\') & ~after_backslash;
    open = open ^ quote;
  }
  return open;
}

// Each byte that is left once escapes are resolved, with kInsideBit set if it is in a string. All
// strings are compacted together, which hides how many escapes each one had.
Result<std::vector<Secret<uint32_t>>> Resolve(SecretView body) {
  const size_t padded_size = kReach + body.size() + 2 * kReach + kMaxVectorBytes;
  SecretText padded(padded_size), inside(padded_size), escaped(padded_size);
  SecretText output(padded_size), keep(padded_size);
  std::ranges::copy(body, padded.begin() + kReach);
  const ct::Mask left_open = FindStrings(body, &inside[kReach], &escaped[kReach]);
  const Columns columns = {ct::Raw(&padded[kReach]), ct::Raw(&inside[kReach]),
                           ct::Raw(&escaped[kReach]), ct::Raw(output.data()), ct::Raw(keep.data())};
  const EscapeFaults faults =
      HWY_DYNAMIC_DISPATCH(Unescape)(columns, static_cast<ptrdiff_t>(body.size() + kReach));

  const std::pair<ct::Mask, const char*> rules[] = {
      {~ct::IsValidUtf8(body), "it is not valid UTF-8"},
      {left_open, "a string is not closed"},
      {~ct::Equal<uint8_t>(faults.control, 0), "a string has an unescaped control character"},
      {~ct::Equal<uint8_t>(faults.escape, 0), "a string has an unknown escape"},
      {~ct::Equal<uint8_t>(faults.surrogate, 0), "a string has a lone surrogate"}};
  for (const auto& [broken, cause] : rules) {
    // The refusal shows as much.
    if (Declassify(broken, Reveal::kInvalidInput)) return Fail("{}", cause);
  }

  std::vector<Secret<uint32_t>> words(body.size());
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] = Secret<uint32_t>(output[i]) | Secret<uint32_t>(inside[kReach + i] & 1) << kInsideBit;
  }
  keep.resize(words.size());
  // The sum of the skeleton's length and the strings'.
  words.resize(Declassify(ct::Compact(words, keep), Reveal::kLength));
  return words;
}

}  // namespace

Result<SplitBody> SplitStrings(SecretView body) {
  SORDINO_ASSIGN(const std::vector<Secret<uint32_t>> words, Resolve(body));
  SecretText bytes(words.size()), roles(words.size());
  enum Role : uint8_t { kOther, kQuote, kInside };
  for (size_t i = 0; i < words.size(); ++i) {
    bytes[i] = SecretByte(words[i]);
    roles[i] = ct::Select<uint8_t>(ct::Mask::FromBit(words[i] >> kInsideBit), kInside,
                                   ct::Equal(bytes[i], '"').Bit<uint8_t>());
  }
  // Where each string starts and ends.
  const std::string layout = Declassify(roles, Reveal::kJsonStructure);

  SplitBody split;
  for (size_t i = 0; i < layout.size(); ++i) {
    split.skeleton.push_back(bytes[i]);
    if (layout[i] != kQuote) continue;
    const size_t close = layout.find(kQuote, i + 1);
    split.strings.emplace_back(&bytes[i + 1], &bytes[close]);
    split.skeleton.push_back(bytes[close]);
    i = close;
  }
  return split;
}

}  // namespace sordino::json
#endif
