#include "tokenizer/nfc.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "base/numbers.h"
#include "oblivious/expand.h"
#include "oblivious/utf8.h"
#include "tokenizer/definition.h"
#include "tokenizer/nfc_kernels.h"
#include "tokenizer/nfc_tables.h"

namespace sordino::tokenizer {
namespace {

using ct::Mask;

// Between the steps, a Text holds parts instead of cells. A cell that is not text goes through as a
// starter beyond Unicode: a gap, or kFirstAdded plus a token's id.
constexpr unsigned kLiteralPartBit = kPresentBit + 1;
constexpr uint32_t kGap = kCodePoints;
constexpr uint32_t kFirstAdded = kGap + 1;
static_assert(kFirstAdded + kIdLimit <= kCodePointMask);

constexpr size_t kMaxGrowth = 3;
constexpr size_t kSpareShare = 16;

SecretText Present(std::span<const Word> parts) {
  return Tabulate(parts.size(), [=](size_t i) { return SecretByte(parts[i] >> kPresentBit & 1); });
}

// Each byte of a character fetches two of its parts.
Text Decompose(const NfcTables& tables, const Text& text) {
  const std::span<const Cell> cells = text.cells;
  const Words code_points = DecodeUtf8(cells);
  const Words facts = tables.decompositions.LookUp(code_points);
  Words places(2 * cells.size());
  Words own(cells.size());  // The part of a cell that does not decompose.
  Word place;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Mask is_text = Has(cells[i], kTextBit);
    const Mask continues = ct::IsContinuation(SecretByte(cells[i]));
    const Word row = facts[i] >> 8;
    const Word later = (place + 2) & ct::Equal(place & (kMaxParts - 1), 0).Bits<uint32_t>();
    // Row zero is empty, and so is its odd place, where the third and fourth bytes stay.
    place = ct::Select(continues, later | ct::Equal(later, 0).Bit<uint32_t>(), row * kMaxParts);
    places[2 * i] = place;
    places[2 * i + 1] = place + 1;
    const Word other = kGap + (cells[i] >> kIdShift) + (cells[i] >> kAddedBit & 1);
    const Word part = ct::Select(is_text, facts[i] << kClassShift | code_points[i], other);
    own[i] = (part | 1U << kPresentBit) & (~continues & ct::Equal(row, 0)).Bits<uint32_t>();
  }

  Text parts{tables.parts.LookUp(std::move(places)), {}};
  for (size_t i = 0; i < cells.size(); ++i) {
    const Word literal = (cells[i] >> kLiteralBit & 1) << kLiteralPartBit;
    parts.cells[2 * i] |= own[i] | literal;
    parts.cells[2 * i + 1] |= literal;
  }
  if (!text.origins.empty()) {
    parts.origins = Tabulate(parts.size(), [&](size_t i) { return text.origins[i / 2]; });
  }
  parts.Keep(Present(parts.cells));
  // No character has more than three parts for every two bytes.
  parts.Resize(cells.size() + cells.size() / 2);
  return parts;
}

// In UTF-8. One for a cell that is not text, and zero for an absent part.
Word LengthOf(Word part) {
  const Word code_point = part & kCodePointMask;
  const auto from = [&](uint32_t limit) { return (limit - 1 - code_point) >> 31; };
  return (part >> kPresentBit & 1) + from(0x80) + from(0x800) + from(0x10000) - 3 * from(kGap);
}

// A part stands at its first byte, and zeros at its others.
void Spell(Text& text) {
  Word rest;  // The bytes that are still to come, lowest first.
  Word flags;
  for (Cell& cell : text.cells) {
    const Word c = cell & kCodePointMask;
    const Word length = LengthOf(cell);
    const Word four = c >> 18 | (c >> 4 & 0x3F00) | (c << 10 & 0x3F0000) | (c << 24 & 0x3F000000);
    const Word longer = ct::Select(ct::Equal(length, 3), four >> 8 | 0x8080E0, four | 0x808080F0);
    const Word shorter = ct::Select(ct::Equal(length, 2), four >> 16 | 0x80C0, c);
    const Mask present = Has(cell, kPresentBit);
    const Mask is_text = ct::Less(c, kGap) & (present | ~ct::Equal(rest, 0));
    rest |= ct::Select(ct::Less(length, 3), shorter, longer) & is_text.Bits<uint32_t>();
    flags = ct::Select(present, (cell >> kLiteralPartBit & 1) << kLiteralBit, flags);
    cell = ((TextCell(SecretByte(rest)) | flags) & is_text.Bits<uint32_t>()) |
           (AddedCell(c - kFirstAdded) & ct::Less(Word(kGap), c).Bits<uint32_t>());
    rest = rest >> 8;
  }
}

// A character's later bytes count on from its first, but not past the next character or the end.
void FillOrigins(Text& text, Word last_origin) {
  const auto continues = [&](size_t i) { return ct::IsContinuation(SecretByte(text.cells[i])); };
  Words& origins = text.origins;
  for (size_t i = 1; i < text.size(); ++i) {
    origins[i] = ct::Select(continues(i), origins[i - 1] + 1, origins[i]);
  }
  Word limit = last_origin;
  for (size_t i = text.size(); i-- > 0;) {
    limit =
        ct::Select(~ct::Equal(text.cells[i], 0) & ct::Less(origins[i], limit), origins[i], limit);
    origins[i] = limit;
  }
}

// Closes up the parts, and spaces them out again by their lengths.
void ToCells(Text& text, size_t input_size) {
  text.Keep(Present(text.cells));
  Words distances(text.size());
  Word total;
  for (uint32_t i = 0; i < text.size(); ++i) {
    distances[i] = (total - ct::Opaque(i)) & Has(text.cells[i], kPresentBit).Bits<uint32_t>();
    total += LengthOf(text.cells[i]);
  }
  const size_t usual = RoundUp(input_size + input_size / kSpareShare, ct::kScanQueries);
  // Room for the worst case would triple the time of every text.
  const bool overflows =
      Declassify(ct::Less(Word(static_cast<uint32_t>(usual)), total), Reveal::kLength);
  const size_t size = overflows ? kMaxGrowth * input_size : usual;
  text.Resize(size);
  distances.resize(size);
  ct::Expand(text.cells, distances, size);
  if (!text.origins.empty()) ct::Expand(text.origins, distances, size);
  Spell(text);
}

}  // namespace

void PrepareNfc() { NfcTables::Get(); }

void ApplyNfc(Text& text) {
  const NfcTables& tables = NfcTables::Get();
  Text parts = Decompose(tables, text);
  SortMarks(parts.cells);
  ComposeParts(tables, parts.cells);
  ToCells(parts, text.size());
  if (!text.origins.empty()) FillOrigins(parts, text.origins.back());
  text = std::move(parts);
}

std::string PublicNfc(const std::string& text) {
  uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE));
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(bytes, std::free);
  return size < 0 ? text : std::string(bytes, bytes + size);
}

}  // namespace sordino::tokenizer
