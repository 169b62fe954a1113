#include "detect/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "oblivious/compact.h"
#include "oblivious/expand.h"
#include "oblivious/utf8.h"
#include "tokenizer/cells.h"
#include "tokenizer/code_points.h"

namespace sordino::detect {
namespace {

using tokenizer::Tabulate;
using tokenizer::Word;
using tokenizer::Words;

// Thai and Lao, Myanmar, Khmer, kana and Han, Hangul (which joins particles to its nouns).
constexpr std::pair<int32_t, int32_t> kUnspacedScripts[] = {
    {0xE00, 0xEFF},   {0x1000, 0x109F}, {0x1780, 0x17FF}, {0x2E80, 0x9FFF},
    {0xAC00, 0xD7AF}, {0xF900, 0xFAFF}, {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF}};

const tokenizer::CodePointTable& PropertyTable() {
  static const tokenizer::CodePointTable table(
      [](int32_t code_point) { return PropertiesOf(code_point) >> kCodePointBits; });
  return table;
}

}  // namespace

uint32_t PropertiesOf(int32_t code_point) {
  const auto with = [](auto... properties) {
    return ((1U << properties) | ... | (1U << kPresent));
  };
  const auto holds = [=](const auto& range) {
    return code_point >= range.first && code_point <= range.second;
  };
  if ((code_point >= '\t' && code_point <= '\r') || code_point == 0x85) return with(kSpace);
  if (code_point == '_') return with(kWord);
  switch (utf8proc_category(code_point)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LT:
      return with(kLetter, kUpper, kWord);
    case UTF8PROC_CATEGORY_LL:
      return with(kLetter, kLower, kWord);
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
      return with(kLetter, std::ranges::any_of(kUnspacedScripts, holds) ? kUnspaced : kWord);
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ME:
      return with(kMark, std::ranges::any_of(kUnspacedScripts, holds) ? kUnspaced : kWord);
    case UTF8PROC_CATEGORY_ND:
      return with(kNumber, kWord);
    case UTF8PROC_CATEGORY_NL:
    case UTF8PROC_CATEGORY_NO:
      return with(kNumber);
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
      return with(kSpace);
    default:
      return with();
  }
}

Selection::Selection(SecretText keep) : keep_(std::move(keep)), gaps_before_(keep_.size()) {
  Word gaps;
  for (size_t i = 0; i < keep_.size(); ++i) {
    gaps_before_[i] = gaps;
    gaps += ct::Equal(keep_[i], 0).Bit<uint32_t>();
  }
  kept_ = ct::Compact(gaps_before_, keep_);
}

template <typename T>
std::vector<Secret<T>> Selection::Gather(std::vector<Secret<T>> values) const {
  ct::Compact(values, keep_);
  return values;
}
template SecretText Selection::Gather(SecretText) const;
template Words Selection::Gather(Words) const;

SecretText Selection::Scatter(SecretView gathered) const {
  Words values = Tabulate(gathered.size(), [&, masks = tokenizer::BitMasker()](size_t i) {
    return Word(gathered[i]) & masks(static_cast<uint32_t>(i) - kept_, 31);
  });
  ct::Expand(values, gaps_before_, values.size());
  return tokenizer::BytesOf(values, 0);
}

void Characters::Prepare() { PropertyTable(); }

Characters::Characters(SecretView text)
    : is_lead_(Tabulate(text.size(),
                        [&](size_t i) { return (~ct::IsContinuation(text[i])).Bit<uint8_t>(); })),
      leads_(is_lead_) {
  Words words = tokenizer::DecodeUtf8(
      Tabulate(text.size(), [&](size_t i) { return tokenizer::TextCell(text[i]); }));
  const Words properties = PropertyTable().LookUp(words);
  for (size_t i = 0; i < words.size(); ++i) words[i] |= properties[i] << kCodePointBits;
  characters_ = leads_.Gather(std::move(words));
}

SecretText Characters::FromBytes(SecretText labels) const {
  return leads_.Gather(std::move(labels));
}

SecretText Characters::ToBytes(SecretView labels) const {
  SecretText bytes = leads_.Scatter(labels);
  for (size_t i = 1; i < bytes.size(); ++i) {
    bytes[i] = ct::Select(ct::Mask::FromBit(is_lead_[i]), bytes[i], bytes[i - 1]);
  }
  return bytes;
}

}  // namespace sordino::detect
