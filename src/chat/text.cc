#include "chat/text.h"

#include <algorithm>
#include <bit>

#include "oblivious/compact.h"

namespace sordino::jinja {

using ct::Mask;

Text PublicText(Arena& arena, std::string_view text, Origin origin) {
  const std::span<Cell> cells = arena.Allocate<Cell>(text.size());
  for (size_t i = 0; i < text.size(); ++i) cells[i] = MakeCell(ct::View(text)[i], origin);
  return {cells, true};
}

std::string Spelling(Text text) {
  constexpr size_t kMaxBytes = 256;
  if (!text.is_public) Refuse("the request's text cannot serve as a name, a format or a number");
  if (text.size() > kMaxBytes) Refuse("a name, a format or a number is over {} bytes", kMaxBytes);
  std::string bytes;
  for (const Cell cell : text.cells) bytes += static_cast<char>(ByteOf(cell).raw());
  return bytes;
}

Text Concatenate(Arena& arena, Text head, Text tail) {
  if (head.size() == 0) return tail;
  if (tail.size() == 0) return head;
  return {arena.Append(head.cells, tail.cells), head.is_public && tail.is_public};
}

Mask Equal(Arena& arena, Text a, Text b) {
  if (a.size() != b.size()) return Mask(false);
  arena.Spend(a.size());
  Cell difference;
  for (size_t i = 0; i < a.size(); ++i) difference |= a.cells[i] ^ b.cells[i];
  return ct::Equal(ByteOf(difference), 0);
}

Mask Less(Arena& arena, Text a, Text b) {
  const size_t common = std::min(a.size(), b.size());
  arena.Spend(common);
  Mask less(a.size() < b.size());
  for (size_t i = common; i-- > 0;) {
    const SecretByte x = ByteOf(a.cells[i]), y = ByteOf(b.cells[i]);
    less = ct::Less(x, y) | (ct::Equal(x, y) & less);
  }
  return less;
}

Text ChangeCase(Arena& arena, Text text, Case wanted) {
  const std::span<Cell> cells = arena.Copy(text.cells);
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool upper = wanted == Case::kUpper || (wanted == Case::kCapitalized && i == 0);
    const Mask changes = ct::InRange(ByteOf(cells[i]), upper ? 'a' : 'A', upper ? 'z' : 'Z');
    cells[i] = cells[i] ^ (changes.Bits<uint16_t>() & ('a' - 'A'));
  }
  return {cells, text.is_public};
}

std::vector<Word> Keep(Arena& arena, std::vector<Word> words, SecretView keep) {
  arena.Borrow(words.size() * 3 * sizeof(Word));
  arena.Spend(words.size() * std::bit_width(words.size()) / 4);
  // The length of the string that is being made.
  words.resize(Declassify(ct::Compact(words, keep), Reveal::kLength));
  return words;
}

Text FromWords(Arena& arena, std::span<const Word> words) {
  const std::span<Cell> cells = arena.Allocate<Cell>(words.size());
  for (size_t i = 0; i < words.size(); ++i) cells[i] = Cell(words[i]);
  return {cells};
}

std::string Redact(Arena& arena, Text text) {
  constexpr size_t kMaxBytes = 400;
  std::vector<Word> words(text.size());
  SecretText keep(text.size());
  Mask after_own(true);
  for (size_t i = 0; i < text.size(); ++i) {
    const Mask own = ct::Equal(OriginOf(text.cells[i]), static_cast<uint8_t>(Origin::kTemplate));
    const SecretByte byte = ct::Select(own, ByteOf(text.cells[i]), '*');
    words[i] = Word(ct::Select<uint8_t>(ct::Less(byte, ' '), ' ', byte));
    keep[i] = (own | after_own).Bit<uint8_t>();
    after_own = own;
  }
  words = Keep(arena, std::move(words), keep);
  const SecretText bytes(words.begin(), words.end());
  // Only the template's own bytes are left, and the refusal shows them.
  std::string line = Declassify(bytes, Reveal::kInvalidInput);
  size_t end = std::min(line.size(), kMaxBytes);
  while (end > 0 && (line[end] & 0xC0) == 0x80) --end;
  line.resize(end);
  return line;
}

void TextBuilder::Add(Text text) {
  arena_.Claim(text.cells.size_bytes());
  cells_.insert(cells_.end(), text.cells.begin(), text.cells.end());
}

void TextBuilder::Add(SecretView bytes, Origin origin) {
  arena_.Claim(bytes.size() * sizeof(Cell));
  for (const SecretByte byte : bytes) cells_.push_back(MakeCell(byte, origin));
}

}  // namespace sordino::jinja
