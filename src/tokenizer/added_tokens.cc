#include "tokenizer/added_tokens.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "base/numbers.h"
#include "tokenizer/characters.h"
#include "tokenizer/matcher.h"

namespace sordino::tokenizer {
namespace {

using ct::BitStream;

// A record is a token's length, these flags and its id. A cover is the record of the token that
// covers a cell, with the bytes that are left for its length; or zero.
constexpr unsigned kLstripBit = kIdBits;
constexpr unsigned kRstripBit = kIdBits + 1;
constexpr unsigned kSingleWordBit = kIdBits + 2;
constexpr unsigned kFirstByteBit = kIdBits + 3;  // Cleared in the covers of later bytes.
constexpr unsigned kLengthShift = 24;
constexpr uint32_t kOneByte = 1U << kLengthShift;

uint64_t Record(const AddedToken& token) {
  return token.content.size() << kLengthShift | 1U << kFirstByteBit |
         uint32_t{token.lstrip} << kLstripBit | uint32_t{token.rstrip} << kRstripBit |
         uint32_t{token.single_word} << kSingleWordBit | token.id;
}

}  // namespace

Result<AddedTokens> AddedTokens::Compile(const std::vector<AddedToken>& tokens,
                                         bool spaces_are_marks) {
  AddedTokens added;
  added.spaces_are_marks_ = spaces_are_marks;
  std::vector<Key> special, ordinary;
  std::set<std::string_view> seen;
  for (const AddedToken& token : tokens) {
    if (token.content.size() > kMaxKeyBytes) {
      return Fail("the tokenizer's added tokens of over {} bytes are not supported", kMaxKeyBytes);
    }
    if (!seen.insert(token.content).second) return Fail("tokenizer.json adds a token twice");
    (token.special ? special : ordinary)
        .push_back({{token.content.rbegin(), token.content.rend()}, Record(token)});
    added.has_options_ |= token.lstrip || token.rstrip || token.single_word;
  }
  added.special_ = KeyTables::Build(special, 1);
  added.ordinary_ = KeyTables::Build(ordinary, 1);
  if (added.has_options_) Characters::Prepare();
  return added;
}

// The record of the longest token that starts at each cell, last cell first.
Words AddedTokens::LongestMatches(const Text& text) const {
  const Words reversed(text.cells.rbegin(), text.cells.rend());
  const SecretText bytes = BytesOf(reversed, 0);
  Words longest(RoundUp(text.size(), ct::kScanQueries));
  const auto search = [&](const KeyTables& tables, uint32_t stops_at_literal) {
    if (tables.lengths.empty()) return;
    const SecretText allowed = Tabulate(text.size(), [&](size_t i) {
      const Word stops = reversed[i] >> kLiteralBit & stops_at_literal;
      return SecretByte(reversed[i] >> kTextBit & ~stops & 1);
    });
    RaiseToHighestRecords(tables, Haystack(bytes, RunLengths(allowed)), longest);
  };
  search(special_, 1);
  search(ordinary_, 0);
  return longest;
}

// Uncovers the single-word tokens that touch a word, and covers the white space that is stripped.
void AddedTokens::ApplyOptions(const Text& text, Words& covers) const {
  const Characters characters(text.cells);
  const SecretText flags = BytesOf(covers, kIdBits);
  const auto having = [&](unsigned bit) { return BitStream(flags, bit - kIdBits); };
  const BitStream single_words = having(kSingleWordBit);
  const BitStream firsts = having(kFirstByteBit);
  const BitStream words = characters.Of(Class::kWord);
  const BitStream later = single_words - firsts;
  const BitStream refused =
      ExtendForward(single_words & firsts & After(words), later) |
      ExtendBackward((single_words - Before(later)) & Before(words), Before(later));

  BitStream spaces = characters.Of(Class::kSpace);
  if (spaces_are_marks_) spaces = spaces - characters.Byte(' ');
  const BitStream stripped = ExtendBackward(having(kLstripBit) - refused, spaces) |
                             ExtendForward(having(kRstripBit) - refused, spaces);
  const SecretText refused_bytes = refused.ToBytes(covers.size());
  const SecretText stripped_bytes = stripped.ToBytes(covers.size());
  for (size_t i = 0; i < covers.size(); ++i) {
    covers[i] = (covers[i] & (Word(refused_bytes[i]) - 1)) | Word(stripped_bytes[i])
                                                                 << kLengthShift;
  }
}

void AddedTokens::Extract(Text& text) const {
  if (special_.lengths.empty() && ordinary_.lengths.empty()) return;
  const size_t size = text.size();
  const Words longest = LongestMatches(text);
  Words covers(size);
  Word cover;
  for (size_t i = 0; i < size; ++i) {
    const Word rest = (cover - kOneByte) & ~(1U << kFirstByteBit);
    covers[i] = cover = ct::Select(ct::Less(cover, 2 * kOneByte), longest[size - 1 - i], rest);
  }
  if (has_options_) ApplyOptions(text, covers);
  const BitMasker masks;
  for (size_t i = 0; i < size; ++i) {
    // The sum carries unless the length is zero.
    const Word covered = masks((covers[i] >> kLengthShift) + 255, 8);
    const Word token = AddedCell(covers[i] & (kIdLimit - 1)) & masks(covers[i], kFirstByteBit);
    text.cells[i] = (text.cells[i] & ~covered) | token;
  }
}

}  // namespace sordino::tokenizer
