#include "chat/quote.h"

#include <bit>

#include "json/escape.h"

namespace sordino::jinja {
namespace {

using ct::Mask;
using json::Escaped;

// A cell, a bit that tells it from a gap, and how far it has to move.
using Slot = Secret<uint64_t>;
constexpr unsigned kPresentBit = 16;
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

Escaped PythonEscape(SecretByte byte, SecretByte quote) {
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

template <typename Escape>
Text EscapeAll(Arena& arena, Text text, Escape escape) {
  arena.Borrow(text.size() * sizeof(Slot));
  arena.Spend(text.size() * kEscapeWork);
  std::vector<Slot> slots(text.size());
  Slot distance;
  for (size_t i = 0; i < text.size(); ++i) {
    slots[i] = Slot(text.cells[i]) | Slot(1) << kPresentBit | distance << kDistanceBit;
    distance += Slot(escape(ByteOf(text.cells[i])).length) - 1;
  }
  // The length of the string that is being made.
  const size_t growth = Declassify(distance, Reveal::kLength);
  if (growth == 0) return text;

  const std::span<Cell> cells = arena.Allocate<Cell>(text.size() + growth);
  arena.Borrow(cells.size() * sizeof(Slot));
  arena.Spend(cells.size() * (kEscapeWork + std::bit_width(growth)) / 2);
  slots.resize(cells.size());
  MoveRight(slots, growth);

  Cell source;
  SecretByte place;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Mask present = Mask::FromBit(slots[i] >> kPresentBit);
    source = ct::Select(present, Cell(slots[i]), source);
    place = ct::Select(~present, place + 1, 0);
    const Escaped escaped = escape(ByteOf(source));
    SecretByte byte;
    for (size_t k = 0; k < json::kMaxEscapeBytes; ++k) {
      byte |= escaped.bytes[k] & ct::Equal(place, static_cast<uint8_t>(k)).Bits<uint8_t>();
    }
    cells[i] = WithByte(source, byte);
  }
  return {cells};
}

}  // namespace

void AddQuoted(Arena& arena, Text text, Notation notation, TextBuilder& output) {
  const SecretByte quote = notation == Notation::kJson ? SecretByte('"') : PythonQuote(text);
  output.Add({&quote, 1}, Origin::kTemplate);
  output.Add(EscapeAll(arena, text, [&](SecretByte byte) {
    return notation == Notation::kJson ? json::Escape(byte) : PythonEscape(byte, quote);
  }));
  output.Add({&quote, 1}, Origin::kTemplate);
}

}  // namespace sordino::jinja
