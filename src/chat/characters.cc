#include "chat/characters.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "oblivious/utf8.h"

namespace sordino::jinja {
namespace {

using ct::Mask;

// What str.isspace accepts, as ranges of UTF-8 read as big-endian numbers.
constexpr std::pair<uint32_t, uint32_t> kSpaces[] = {
    {0x09, 0x0D},         {0x1C, 0x20},         {0xC285, 0xC285},     {0xC2A0, 0xC2A0},
    {0xE19A80, 0xE19A80}, {0xE28080, 0xE2808A}, {0xE280A8, 0xE280A9}, {0xE280AF, 0xE280AF},
    {0xE2819F, 0xE2819F}, {0xE38080, 0xE38080}};

Mask StartsCharacter(Cell cell) { return ~ct::IsContinuation(ByteOf(cell)); }

// For each byte, the whole character that it is part of, as a big-endian number.
std::vector<Word> WholeCharacters(Arena& arena, Text text) {
  arena.Borrow(text.size() * sizeof(Word));
  std::vector<Word> characters(text.size());
  Word so_far;
  for (size_t i = 0; i < text.size(); ++i) {
    so_far = ct::Select(~StartsCharacter(text.cells[i]), so_far << 8, 0);
    so_far |= Word(ByteOf(text.cells[i]));
    characters[i] = so_far;
  }
  for (size_t i = text.size(); i-- > 1;) {
    characters[i - 1] =
        ct::Select(StartsCharacter(text.cells[i]), characters[i - 1], characters[i]);
  }
  return characters;
}

// For each byte, whether its character is in `set`, or else is white space.
SecretText Members(Arena& arena, Text text, std::optional<Text> set) {
  const std::vector<Word> characters = WholeCharacters(arena, text);
  const std::vector<Word> choices = WholeCharacters(arena, set.value_or(Text()));
  arena.Spend(text.size() * (set ? set->size() : std::size(kSpaces)));
  SecretText members(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    Mask member;
    if (set) {
      for (const Word choice : choices) member |= ct::Equal(characters[i], choice);
    } else {
      for (const auto& [low, high] : kSpaces) member |= ct::InRange(characters[i], low, high);
    }
    members[i] = member.Bit<uint8_t>();
  }
  return members;
}

// Shifts by one binary digit of `start` at a time, highest first, so that `start` stays secret.
Text Extract(Arena& arena, Text text, Word start, Word length) {
  // The length of the string that is being made.
  const size_t count = Declassify(length, Reveal::kLength);
  if (count == 0 || count == text.size()) return text.Part(0, count);
  const size_t max_start = text.size() - count;
  arena.Spend(text.size() + count * std::bit_width(max_start));
  std::vector<Cell> cells(text.cells.begin(), text.cells.end());
  for (unsigned digit = std::bit_width(max_start); digit-- > 0;) {
    const size_t step = size_t{1} << digit;
    const Mask shifts = Mask::FromBit(start >> digit);
    const size_t needed = std::min(count + step - 1, cells.size() - step);
    for (size_t i = 0; i < needed; ++i) cells[i] = ct::Select(shifts, cells[i + step], cells[i]);
  }
  return {arena.Copy<Cell>({cells.data(), count}), text.is_public};
}

// Cuts before each byte whose `starts` is not zero.
std::vector<Text> CutBefore(Arena& arena, Text text, SecretView starts) {
  arena.Borrow(text.size() * sizeof(Text));
  // The lengths of the strings that are being made.
  const std::string layout = Declassify(starts, Reveal::kLength);
  std::vector<Text> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(layout.find('\1', start + 1), text.size());
    pieces.push_back(text.Part(start, end - start));
    start = end;
  }
  return pieces;
}

// An index as Python reads it in a slice.
Word Position(int64_t index, Word count) {
  const Word size(
      static_cast<uint32_t>(std::abs(std::clamp<int64_t>(index, -INT32_MAX, INT32_MAX))));
  return index >= 0 ? size : ct::Select(ct::Less(size, count), count - size, 0);
}

}  // namespace

Word CountCharacters(Arena& arena, Text text) {
  arena.Spend(text.size());
  Word count;
  for (const Cell cell : text.cells) count += StartsCharacter(cell).Bit<uint32_t>();
  return count;
}

Text Slice(Arena& arena, Text text, int64_t start, int64_t stop) {
  const Word count = CountCharacters(arena, text);
  const Word first = Position(start, count), last = Position(stop, count);
  arena.Spend(text.size());
  Word seen, skipped, length;
  for (const Cell cell : text.cells) {
    seen += StartsCharacter(cell).Bit<uint32_t>();
    const Mask begun = ct::Less(first, seen);
    skipped += (~begun).Bit<uint32_t>();
    length += (begun & ~ct::Less(last, seen)).Bit<uint32_t>();
  }
  return Extract(arena, text, skipped, length);
}

std::vector<Text> SplitCharacters(Arena& arena, Text text) {
  SecretText starts(text.size());
  for (size_t i = 0; i < text.size(); ++i)
    starts[i] = StartsCharacter(text.cells[i]).Bit<uint8_t>();
  return CutBefore(arena, text, starts);
}

Text Strip(Arena& arena, Text text, Ends ends, std::optional<Text> set) {
  const SecretText members = Members(arena, text, set);
  Mask in_left(ends != Ends::kRight), in_right(ends != Ends::kLeft);
  Word left, right;
  for (size_t i = 0; i < members.size(); ++i) {
    in_left &= Mask::FromBit(members[i]);
    in_right &= Mask::FromBit(members[members.size() - 1 - i]);
    left += in_left.Bit<uint32_t>();
    right += in_right.Bit<uint32_t>();
  }
  const Word size(static_cast<uint32_t>(text.size()));
  text.is_public = text.is_public && (!set || set->is_public);
  return Extract(arena, text, left, ct::Select(~in_left, size - left - right, 0));
}

std::vector<Text> SplitWords(Arena& arena, Text text, uint32_t max_cuts) {
  constexpr unsigned kStartBit = 16;
  const SecretText spaces = Members(arena, text, std::nullopt);
  std::vector<Word> words(text.size());
  SecretText keep(text.size());
  Mask after_space(true);
  Word count;
  for (size_t i = 0; i < text.size(); ++i) {
    const Mask space = Mask::FromBit(spaces[i]) & ~ct::Less(Word(max_cuts), count);
    const Word starts = (after_space & ~space).Bit<uint32_t>();
    words[i] = Word(text.cells[i]) | starts << kStartBit;
    keep[i] = (~space).Bit<uint8_t>();
    count += starts;
    after_space = space;
  }
  words = Keep(arena, std::move(words), keep);
  SecretText starts(words.size());
  for (size_t i = 0; i < words.size(); ++i) starts[i] = SecretByte(words[i] >> kStartBit);
  return CutBefore(arena, FromWords(arena, words), starts);
}

}  // namespace sordino::jinja
