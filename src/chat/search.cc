#include "chat/search.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"

namespace sordino::jinja {
namespace {

using ct::Mask;

struct Matches {
  SecretText starts;  // One at the first byte of each match.
  SecretText covers;  // One at each of its bytes.
  Word count;
};

// From the left, without overlaps.
Matches FindMatches(Arena& arena, Text text, Text needle, uint32_t max_count) {
  if (needle.size() == 0) Refuse("the string to look for is empty");
  arena.Borrow(2 * text.size());
  Matches matches = {SecretText(text.size()), SecretText(text.size()), 0};
  const Word size(static_cast<uint32_t>(needle.size()));
  Word left;
  for (size_t i = 0; i < text.size(); ++i) {
    const Mask here = Equal(arena, text.Part(i, std::min(needle.size(), text.size() - i)), needle);
    const Mask starts = here & ct::Equal(left, 0) & ct::Less(matches.count, max_count);
    left = ct::Select(starts, size, left);
    matches.starts[i] = starts.Bit<uint8_t>();
    matches.covers[i] = (~ct::Equal(left, 0)).Bit<uint8_t>();
    matches.count += starts.Bit<uint32_t>();
    left -= Word(matches.covers[i]);
  }
  return matches;
}

}  // namespace

Mask Contains(Arena& arena, Text text, Text needle) {
  arena.Spend(text.size());
  Mask found;
  for (size_t i = 0; i + needle.size() <= text.size(); ++i) {
    found |= Equal(arena, text.Part(i, needle.size()), needle);
  }
  return found;
}

std::vector<Text> Split(Arena& arena, Text text, Text separator, uint32_t max_cuts) {
  const Matches matches = FindMatches(arena, text, separator, max_cuts);
  // The lengths of the strings that are being made.
  const std::string layout = Declassify(matches.starts, Reveal::kLength);
  text.is_public = text.is_public && separator.is_public;
  arena.Borrow(std::ranges::count(layout, '\1') * sizeof(Text));
  std::vector<Text> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(layout.find('\1', start), text.size());
    pieces.push_back(text.Part(start, end - start));
    start = end + separator.size();
  }
  return pieces;
}

Text Replace(Arena& arena, Text text, Text old, Text fresh, uint32_t max_count) {
  const Matches matches = FindMatches(arena, text, old, max_count);
  // The result's length shows as much.
  if (old.size() != fresh.size() && Declassify(ct::Equal(matches.count, 0), Reveal::kLength)) {
    return text;
  }

  // Each byte gets enough slots for a match's slots to hold `fresh`.
  const size_t width = std::max<size_t>(1, DivideUp(fresh.size(), old.size()));
  arena.Borrow(text.size() * width * (sizeof(Word) + 1));
  arena.Spend(text.size() * fresh.size());
  std::vector<Word> slots(text.size() * width);
  SecretText keep(slots.size());
  for (size_t i = 0; i < text.size(); ++i) {
    slots[i * width] = Word(text.cells[i]);
    keep[i * width] = matches.covers[i] ^ 1;
  }
  for (size_t i = 0; i + old.size() <= text.size(); ++i) {
    const Mask starts = Mask::FromBit(matches.starts[i]);
    for (size_t k = 0; k < fresh.size(); ++k) {
      slots[i * width + k] = ct::Select(starts, Word(fresh.cells[k]), slots[i * width + k]);
      keep[i * width + k] |= matches.starts[i];
    }
  }
  return FromWords(arena, Keep(arena, std::move(slots), keep));
}

}  // namespace sordino::jinja
