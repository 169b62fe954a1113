#include "chat/quote.h"

#include <utf8proc.h>

#include <bit>
#include <utility>
#include <vector>

#include "json/escape.h"
#include "oblivious/utf8.h"

namespace sordino::jinja {
namespace {

using ct::Mask;
using json::Escaped;

// From the low end: a cell; a bit that tells it from a gap; for repr, whether its character is
// unprintable, and one byte of that character's code; and how far it has to move.
using Slot = Secret<uint64_t>;
constexpr unsigned kPresentBit = 16;
constexpr unsigned kUnprintableBit = 17;
constexpr unsigned kCodeBit = 24;
constexpr unsigned kDistanceBit = 32;
constexpr size_t kEscapeWork = 16;

SecretByte PythonQuote(Text text) {
  Mask has_single, has_double;
  for (const Cell cell : text.cells) {
    has_single |= ct::Equal(ByteOf(cell), '\'');
    has_double |= ct::Equal(ByteOf(cell), '"');
  }
  return ct::Select<uint8_t>(has_single & ~has_double, '"', '\'');
}

// Beyond ASCII, the controls, format characters, separators and private characters.
std::vector<std::pair<int32_t, int32_t>> UnprintableRanges() {
  std::vector<std::pair<int32_t, int32_t>> ranges;
  for (int32_t code = 0x80; code <= 0x10FFFF; ++code) {
    const utf8proc_category_t category = utf8proc_category(code);
    if (category < UTF8PROC_CATEGORY_ZS || category > UTF8PROC_CATEGORY_CO) continue;
    if (ranges.empty() || ranges.back().second != code - 1) ranges.emplace_back(code, code);
    ranges.back().second = code;
  }
  return ranges;
}

// A character's last byte gets the lowest byte of its code, the one before it the next, and so on.
void MarkUnprintable(Arena& arena, std::span<Slot> slots) {
  static const auto ranges = UnprintableRanges();
  arena.Borrow(slots.size() * sizeof(Word));
  arena.Spend(slots.size() * ranges.size());
  std::vector<Word> codes(slots.size());
  Word code;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Word byte = Word(SecretByte(slots[i]));
    const Word lead = ct::Select(ct::Less(byte, 0xE0), byte & 0x1F, byte & 0x0F);
    code = ct::Select(ct::IsContinuation(SecretByte(byte)), code << 6 | (byte & 0x3F), lead);
    codes[i] = code;
  }
  Mask is_last(true), unprintable;
  for (size_t i = slots.size(); i-- > 0;) {
    Mask listed;
    for (const auto& [low, high] : ranges) listed |= ct::InRange(codes[i], low, high);
    unprintable = (is_last & listed) | (~is_last & unprintable);
    code = ct::Select(is_last, codes[i], code >> 8);
    slots[i] |= unprintable.Bit<uint64_t>() << kUnprintableBit | Slot(code & 0xFF) << kCodeBit;
    is_last = ~ct::IsContinuation(SecretByte(slots[i]));
  }
}

// One byte's share of \xNN, \uNNNN or \UNNNNNNNN. Each after the first gives two digits.
Escaped CodeEscape(SecretByte byte, SecretByte code) {
  const SecretByte high = json::HexDigit(code >> 4), low = json::HexDigit(code & 15);
  const Mask follows = ct::IsContinuation(byte);
  const Mask is_astral = ~ct::Less(byte, 0xF0), is_latin = ct::Less(byte, 0xC4);
  const SecretByte letter =
      ct::Select<uint8_t>(is_astral, 'U', ct::Select<uint8_t>(is_latin, 'x', 'u'));
  return {{ct::Select(follows, high, '\\'), ct::Select(follows, low, letter), high, low, 0, 0},
          ct::Select<uint8_t>(is_astral | ct::InRange(byte, 0xC4, 0xDF), 4, 2)};
}

Escaped AsciiEscape(SecretByte byte, SecretByte quote) {
  SecretByte letter = byte & (ct::Equal(byte, quote) | ct::Equal(byte, '\\')).Bits<uint8_t>();
  letter |= ct::Equal(byte, '\n').Bits<uint8_t>() & 'n';
  letter |= ct::Equal(byte, '\r').Bits<uint8_t>() & 'r';
  letter |= ct::Equal(byte, '\t').Bits<uint8_t>() & 't';
  const Mask is_short = ~ct::Equal(letter, 0);
  const Mask is_control = ct::Less(byte, ' ') | ct::Equal(byte, 0x7F);
  return {
      {ct::Select<uint8_t>(is_short | is_control, '\\', byte), ct::Select(is_short, letter, 'x'),
       json::HexDigit(byte >> 4), json::HexDigit(byte & 15), 0, 0},
      ct::Select<uint8_t>(is_short, 2, ct::Select<uint8_t>(is_control, 4, 1))};
}

Escaped PythonEscape(Slot slot, SecretByte quote) {
  const Mask unprintable = Mask::FromBit(slot >> kUnprintableBit);
  const Escaped coded = CodeEscape(SecretByte(slot), SecretByte(slot >> kCodeBit));
  Escaped escaped = AsciiEscape(SecretByte(slot), quote);
  for (size_t k = 0; k < json::kMaxEscapeBytes; ++k) {
    escaped.bytes[k] = ct::Select(unprintable, coded.bytes[k], escaped.bytes[k]);
  }
  escaped.length = ct::Select(unprintable, coded.length, escaped.length);
  return escaped;
}

// Compaction run backwards: each cell moves right by its distance, one binary digit at a time,
// highest first. No two cells ever meet.
void MoveRight(std::span<Slot> slots, size_t max_distance) {
  for (unsigned digit = std::bit_width(max_distance); digit-- > 0;) {
    const size_t step = size_t{1} << digit;
    for (size_t i = slots.size() - step; i-- > 0;) {
      const Slot moving =
          slots[i] & Mask::FromBit(slots[i] >> (kDistanceBit + digit)).Bits<uint64_t>();
      slots[i + step] |= moving;
      slots[i] = slots[i] ^ moving;
    }
  }
}

Text EscapeAll(Arena& arena, Text text, Notation notation, SecretByte quote) {
  const auto escape = [&](Slot slot) {
    return notation == Notation::kJson ? json::Escape(SecretByte(slot)) : PythonEscape(slot, quote);
  };
  arena.Borrow(text.size() * sizeof(Slot));
  arena.Spend(text.size() * kEscapeWork);
  std::vector<Slot> slots(text.size());
  for (size_t i = 0; i < text.size(); ++i) slots[i] = Slot(text.cells[i]) | Slot(1) << kPresentBit;
  if (notation == Notation::kPython) MarkUnprintable(arena, slots);
  Slot distance;
  for (Slot& slot : slots) {
    slot |= distance << kDistanceBit;
    distance += Slot(escape(slot).length) - 1;
  }
  // The length of the string that is being made.
  const size_t growth = Declassify(distance, Reveal::kLength);
  if (growth == 0) return text;

  const std::span<Cell> cells = arena.Allocate<Cell>(text.size() + growth);
  arena.Borrow(cells.size() * sizeof(Slot));
  arena.Spend(cells.size() * (kEscapeWork + std::bit_width(growth)) / 2);
  slots.resize(cells.size());
  MoveRight(slots, growth);

  Slot source;
  SecretByte place;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Mask present = Mask::FromBit(slots[i] >> kPresentBit);
    source = ct::Select(present, slots[i], source);
    place = ct::Select(~present, place + 1, 0);
    const Escaped escaped = escape(source);
    SecretByte byte;
    for (size_t k = 0; k < json::kMaxEscapeBytes; ++k) {
      byte |= escaped.bytes[k] & ct::Equal(place, static_cast<uint8_t>(k)).Bits<uint8_t>();
    }
    cells[i] = WithByte(Cell(source), byte);
  }
  return {cells};
}

}  // namespace

void AddQuoted(Arena& arena, Text text, Notation notation, TextBuilder& output) {
  const SecretByte quote = notation == Notation::kJson ? SecretByte('"') : PythonQuote(text);
  output.Add({&quote, 1}, Origin::kTemplate);
  output.Add(EscapeAll(arena, text, notation, quote));
  output.Add({&quote, 1}, Origin::kTemplate);
}

}  // namespace sordino::jinja
