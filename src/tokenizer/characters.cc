#include "tokenizer/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "tokenizer/code_points.h"

namespace sordino::tokenizer {
namespace {

using ct::BitStream;

constexpr uint32_t Bit(Class wanted) { return 1U << static_cast<unsigned>(wanted); }

// The joiners, and the symbols that Unicode calls alphabetic.
bool IsOtherWordCharacter(int32_t c) {
  return c == 0x200C || c == 0x200D || (c >= 0x24B6 && c <= 0x24E9) ||
         (c >= 0x1F130 && c <= 0x1F149) || (c >= 0x1F150 && c <= 0x1F169) ||
         (c >= 0x1F170 && c <= 0x1F189);
}

// Hugging Face's regular expressions follow Unicode 16, and utf8proc follows 17, which added these
// letters, marks and numbers.
constexpr std::pair<int32_t, int32_t> kNewInUnicode17[] = {
    {0x88F, 0x88F},     {0xC5C, 0xC5C},     {0xCDC, 0xCDC},     {0x1ACF, 0x1ADD},
    {0x1AE0, 0x1AEB},   {0xA7CE, 0xA7CF},   {0xA7D2, 0xA7D2},   {0xA7D4, 0xA7D4},
    {0xA7F1, 0xA7F1},   {0x10940, 0x10959}, {0x10EC5, 0x10EC7}, {0x10EFA, 0x10EFB},
    {0x11B60, 0x11B67}, {0x11DB0, 0x11DDB}, {0x11DE0, 0x11DE9}, {0x16EA0, 0x16EB8},
    {0x16EBB, 0x16ED3}, {0x16FF2, 0x16FF6}, {0x187F8, 0x187FF}, {0x18D09, 0x18D1E},
    {0x18D80, 0x18DF2}, {0x1E6C0, 0x1E6DE}, {0x1E6E0, 0x1E6F5}, {0x1E6FE, 0x1E6FF},
    {0x2B73A, 0x2B73F}, {0x2CEA2, 0x2CEAD}, {0x323B0, 0x33479}};
constexpr int32_t kLowerUntilUnicode17 = 0x295;

uint32_t ClassesToday(int32_t c) {
  constexpr uint32_t kLetter = Bit(Class::kLetter) | Bit(Class::kWord);
  constexpr uint32_t kNumber = Bit(Class::kNumber) | Bit(Class::kDigit);
  if ((c >= '\t' && c <= '\r') || c == 0x85) return Bit(Class::kSpace);
  switch (utf8proc_category(c)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LT:
      return kLetter | Bit(Class::kUpper);
    case UTF8PROC_CATEGORY_LL:
      return kLetter | Bit(Class::kLower);
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
      return kLetter;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ME:
      return Bit(Class::kMark) | Bit(Class::kWord);
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_NL:
      return kNumber | Bit(Class::kWord);
    case UTF8PROC_CATEGORY_NO:
      return kNumber;
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
      return Bit(Class::kSpace);
    case UTF8PROC_CATEGORY_PC:
      return Bit(Class::kWord);
    default:
      return IsOtherWordCharacter(c) ? Bit(Class::kWord) : 0;
  }
}

uint32_t ClassesOf(int32_t c) {
  const uint32_t classes = ClassesToday(c);
  if (c == kLowerUntilUnicode17) return classes | Bit(Class::kLower);
  const auto holds = [=](const auto& range) { return c >= range.first && c <= range.second; };
  const bool is_new = classes != 0 && std::ranges::any_of(kNewInUnicode17, holds);
  return is_new ? classes & Bit(Class::kDigit) : classes;
}

const CodePointTable& ClassTable() {
  static const CodePointTable table(ClassesOf);
  return table;
}

}  // namespace

void Characters::Prepare() { ClassTable(); }

Characters::Characters(std::span<const Cell> cells)
    : classes_(BytesOf(ClassTable().LookUp(DecodeUtf8(cells)), 0)),
      text_(BytesOf(cells, kTextBit), 0) {
  const SecretText bytes = BytesOf(cells, 0);
  for (unsigned bit = 0; bit < bits_.size(); ++bit) bits_[bit] = BitStream(bytes, bit);
  continuations_ = bits_[7] - bits_[6];
  leads_ = text_ - continuations_;
}

BitStream Characters::Of(Class wanted) const {
  return Whole(BitStream(classes_, static_cast<unsigned>(wanted)));
}

BitStream Characters::Byte(uint8_t byte) const { return Matching(byte, 0); }

BitStream Characters::EitherCase(char letter) const { return Matching(letter, 'a' - 'A'); }

BitStream Characters::Whole(const BitStream& positions) const {
  return ExtendForward(positions & leads_, continuations_);
}

BitStream Characters::FollowedBy(const BitStream& next) const {
  return ExtendBackward(Before(next & leads_) & text_, Before(continuations_));
}

BitStream Characters::Matching(uint8_t byte, uint8_t ignored_bits) const {
  BitStream found = text_;
  for (unsigned bit = 0; bit < bits_.size(); ++bit) {
    if (ignored_bits >> bit & 1) continue;
    found = byte >> bit & 1 ? std::move(found) & bits_[bit] : std::move(found) - bits_[bit];
  }
  return found;
}

}  // namespace sordino::tokenizer
