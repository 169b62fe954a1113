#include "tokenizer/spacing.h"

#include <algorithm>

#include "tokenizer/spelling.h"

namespace sordino::tokenizer {
namespace {

void FoldMarks(Text& text) {
  static constexpr auto kMark = [](size_t i) { return static_cast<uint8_t>(kSpaceMark[i]); };
  const size_t size = text.size();
  SecretText padded = BytesOf(text.cells, 0);
  padded.resize(size + 2);
  // [2 + i]: whether a mark starts at i.
  SecretText marks = Tabulate(size, [bytes = padded.data()](size_t i) {
    const SecretByte difference =
        (bytes[i] ^ kMark(0)) | (bytes[i + 1] ^ kMark(1)) | (bytes[i + 2] ^ kMark(2));
    return SecretByte((Secret<uint16_t>(difference) - 1) >> 15);
  });
  marks.insert(marks.begin(), 2, 0);
  const BitMasker masks;
  for (size_t i = 0; i < size; ++i)
    text.cells[i] -= masks(Word(marks[2 + i]), 0) & (kMark(0) - ' ');
  text.Keep(Tabulate(size, [&](size_t i) { return (marks[i] | marks[i + 1]) ^ 1; }));
}

void AddPrefixes(Prefix prefix, Text& text) {
  const std::span<Cell> cells = text.cells;
  const size_t end = std::min(cells.size(), prefix == Prefix::kFirstIfItLacksOne ? 2 : SIZE_MAX);
  for (size_t i = 1; i < end; ++i) {
    ct::Mask wanted = ct::Equal(cells[i - 1], 0) & Has(cells[i], kTextBit);
    if (prefix != Prefix::kAll) wanted &= ~IsByte(cells[i], ' ');
    cells[i - 1] |= TextCell(' ') & wanted.Bits<uint32_t>();
    if (!text.origins.empty()) {
      text.origins[i - 1] = ct::Select(wanted, text.origins[i], text.origins[i - 1]);
    }
  }
}

}  // namespace

void ApplySpacing(const Spacing& spacing, Text& text) {
  if (spacing.folds_marks) FoldMarks(text);
  if (spacing.prefix != Prefix::kNone) AddPrefixes(spacing.prefix, text);
}

}  // namespace sordino::tokenizer
