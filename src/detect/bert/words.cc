#include "detect/bert/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "detect/bert/windows.h"
#include "oblivious/utf8.h"
#include "tokenizer/code_points.h"

namespace sordino::bert {
namespace {

using ct::Mask;
using tokenizer::Has;
using tokenizer::Word;

// A character has one of these bits, or none if it is dropped.
constexpr unsigned kJoinsBit = 0;  // With its like, it makes a word.
constexpr unsigned kAloneBit = 1;
constexpr unsigned kSpaceBit = 2;
constexpr unsigned kKindShift = 16;  // Where a cell holds them, until the words are marked.

// As Hugging Face's tokenizers has them.
constexpr std::pair<int32_t, int32_t> kChinese[] = {
    {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
    {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};

uint32_t KindOf(int32_t c) {
  if (c == '\t' || c == '\n' || c == '\r') return 1U << kSpaceBit;
  if (c == 0xFFFD) return 0;
  const auto holds = [=](const auto& range) { return c >= range.first && c <= range.second; };
  if ((c < 0x80 && std::ispunct(c)) || std::ranges::any_of(kChinese, holds)) return 1U << kAloneBit;
  const utf8proc_category_t category = utf8proc_category(c);
  if (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO) return 1U << kAloneBit;
  if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP) return 1U << kSpaceBit;
  if (category >= UTF8PROC_CATEGORY_CC && category <= UTF8PROC_CATEGORY_CO) return 0;
  return 1U << kJoinsBit;
}

const tokenizer::CodePointTable& Kinds() {
  static const tokenizer::CodePointTable table(KindOf);
  return table;
}

void MarkWords(tokenizer::Words& cells) {
  Mask earlier_joins;
  for (Word& cell : cells) {
    const Mask joins = Has(cell, kKindShift + kJoinsBit);
    const Mask opens_character = ~ct::IsContinuation(SecretByte(cell));
    const Mask opens_word = opens_character & ~(joins & earlier_joins);
    const Mask is_of_word = joins | Has(cell, kKindShift + kAloneBit);
    cell = (tokenizer::TextCell(SecretByte(cell)) | opens_word.Bit<uint32_t>() << kOpensWordBit |
            opens_character.Bit<uint32_t>() << kOpensCharacterBit |
            (cell & ((1U << kCueBits) - 1) << kCueShift)) &
           is_of_word.Bits<uint32_t>();
    earlier_joins = joins;
  }
}

}  // namespace

void PrepareWords() { Kinds(); }

SplitText SplitWords(SecretView text) {
  const size_t size = text.size();
  tokenizer::Text words{
      tokenizer::Tabulate(size, [&](size_t i) { return Word(text[i]); }),
      tokenizer::Tabulate(size, [](size_t i) { return Word(static_cast<uint32_t>(i)); })};
  tokenizer::Words kinds = Kinds().LookUp(tokenizer::DecodeUtf8(words.cells));
  const SecretText cues = CuesOf(text);
  SecretText spaces(size);
  Word kind;
  for (size_t i = 0; i < size; ++i) {
    kinds[i] = kind = ct::Select(ct::IsContinuation(text[i]), kind, kinds[i]);
    words.cells[i] |= kind << kKindShift | Word(cues[i]) << kCueShift;
    spaces[i] = SecretByte(kind >> kSpaceBit);
  }
  words.Keep(tokenizer::BytesOf(kinds, 0));
  MarkWords(words.cells);
  return {std::move(words), std::move(spaces)};
}

}  // namespace sordino::bert
