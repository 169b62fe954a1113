#include "tokenizer/pieces.h"

#include "tokenizer/characters.h"

// Each rule gives a set whose leads are where pieces start. "Other" is [^\s\p{L}\p{N}].
namespace sordino::tokenizer {
namespace {

using ct::BitStream;
using ct::Mask;

BitStream RunStarts(const BitStream& set) { return set - After(set); }

BitStream Others(const Characters& text) {
  return text.text() - text.Of(Class::kLetter) - text.Of(Class::kNumber) - text.Of(Class::kSpace);
}

BitStream LineBreaks(const Characters& text) { return text.Byte('\r') | text.Byte('\n'); }

// The apostrophes of 's|'t|'re|'ve|'m|'ll|'d, by the number of bytes that follow them.
struct Contractions {
  BitStream one, two;
};

Contractions FindContractions(const Characters& text, bool any_case) {
  const auto is = [&](char c) { return any_case ? text.EitherCase(c) : text.Byte(c); };
  const BitStream one = is('s') | is('t') | is('m') | is('d');
  BitStream two = ((is('r') | is('v')) & Before(is('e'))) | (is('l') & Before(is('l')));
  if (any_case) two = two | (text.Byte(0xC5) & Before(text.Byte(0xBF)));  // U+017F is an s.
  const BitStream apostrophes = text.Byte('\'');
  return {apostrophes & Before(one), apostrophes & Before(two)};
}

// A contraction that starts a piece is that piece.
BitStream WithContractions(const Contractions& found, const BitStream& starts) {
  const BitStream one = After(found.one & starts);
  const BitStream two = After(found.two & starts);
  return (starts - one - two) | After(one | After(two));
}

// \p{N}{1,3}
BitStream EveryThirdNumber(const Characters& text) {
  const BitStream numbers = text.Of(Class::kNumber);
  return EveryThird(numbers & text.leads(), numbers);
}

// \s*[\r\n]+|\s+(?!\S)|\s+, in the white space that punctuation has not `absorbed`.
BitStream SpaceStarts(const Characters& text, const BitStream& absorbed) {
  const BitStream all_spaces = text.Of(Class::kSpace);
  const BitStream spaces = all_spaces - absorbed;
  const BitStream after_last_break = spaces - ExtendBackward(LineBreaks(text) & spaces, spaces);
  return RunStarts(spaces) | RunStarts(after_last_break) |
         (after_last_break & text.FollowedBy(text.text() - all_spaces));
}

BitStream Gpt2Starts(const Characters& text, bool isolates_numbers) {
  const BitStream letters = text.Of(Class::kLetter);
  const BitStream numbers = text.Of(isolates_numbers ? Class::kDigit : Class::kNumber);
  const BitStream spaces = text.Of(Class::kSpace);
  const BitStream others = Others(text) - numbers;
  const BitStream visible = isolates_numbers ? letters | others : letters | others | numbers;
  BitStream starts =
      (RunStarts(letters) | RunStarts(numbers) | RunStarts(others)) - After(text.Byte(' '));
  starts = starts | RunStarts(spaces) | (spaces & text.FollowedBy(visible));
  if (isolates_numbers) starts = starts | numbers;
  return WithContractions(FindContractions(text, false), starts);
}

BitStream Llama3Starts(const Characters& text, const BitStream& number_starts) {
  const BitStream others = Others(text);
  const BitStream breaks = LineBreaks(text);
  const BitStream other_starts = RunStarts(others) - After(text.Byte(' '));
  // A word takes in one such character before it.
  const BitStream prefixes = text.Whole(other_starts) | (text.Of(Class::kSpace) - breaks);
  const BitStream word_starts = RunStarts(text.Of(Class::kLetter)) - After(prefixes);
  const BitStream absorbed = ExtendForward(After(others) & breaks, breaks);
  return WithContractions(FindContractions(text, true),
                          other_starts | word_starts | number_starts | SpaceStarts(text, absorbed));
}

// Here a mark belongs to a word or to punctuation by what came before it, and so does a
// contraction, so the rule has to go from left to right.
BitStream GptOssStarts(const Characters& text) {
  const BitStream letters = text.Of(Class::kLetter);
  const BitStream uppers = text.Of(Class::kUpper);
  const BitStream lowers = text.Of(Class::kLower);
  const BitStream marks = text.Of(Class::kMark);
  const BitStream others = Others(text);
  const BitStream breaks = LineBreaks(text);
  const BitStream slashes = text.Byte('/');
  const BitStream after_blank = After(text.Byte(' '));
  const BitStream after_space = After(text.Of(Class::kSpace) - breaks);
  const Contractions contractions = FindContractions(text, true);
  // Capitals that end a word go apart from the caseless characters before them.
  const BitStream not_uppers = (letters | marks) - uppers;
  const BitStream last_capitals = (uppers - ExtendBackward(not_uppers, uppers)) & After(not_uppers);

  BitStream starts(text.size());
  BitStream absorbed(text.size());
  // Of the character before.
  Mask in_word, past_lower, in_punctuation, opens_punctuation, in_tail;
  Mask contraction_covers, contraction_covers_next;
  for (size_t i = 0; i < text.size(); ++i) {
    const Mask contracts = in_word & (contractions.one[i] | contractions.two[i]);
    const Mask free = ~(contracts | contraction_covers);
    contraction_covers = contracts | contraction_covers_next;
    contraction_covers_next = contracts & contractions.two[i];

    const Mask tail = ((in_punctuation | in_tail) & breaks[i]) | (in_tail & slashes[i]);
    const Mask word = free & (letters[i] | (marks[i] & (~in_punctuation | opens_punctuation)));
    const Mask punctuation = free & others[i] & ~word & ~tail;
    const Mask opens = punctuation & ~in_punctuation & ~after_blank[i];
    const Mask changes_case = (uppers[i] & past_lower) | last_capitals[i];
    const Mask opens_word = word & ~opens_punctuation & ~after_space[i] & (~in_word | changes_case);
    starts.AddIf(opens | opens_word, i);
    absorbed.AddIf(tail, i);

    const Mask continues = text.text()[i] & ~text.leads()[i];
    const auto advance = [&](Mask& state, Mask now) {
      state = (continues & state) | (~continues & now);
    };
    advance(past_lower, word & (lowers[i] | (past_lower & ~uppers[i])));
    advance(in_word, word);
    advance(in_punctuation, punctuation);
    advance(opens_punctuation, opens);
    advance(in_tail, tail);
  }
  return starts | EveryThirdNumber(text) | SpaceStarts(text, absorbed);
}

BitStream Starts(Pattern pattern, const Characters& text) {
  switch (pattern) {
    case Pattern::kGpt2:
    case Pattern::kDigitsThenGpt2:
      return Gpt2Starts(text, pattern == Pattern::kDigitsThenGpt2);
    case Pattern::kLlama3:
      return Llama3Starts(text, EveryThirdNumber(text));
    case Pattern::kQwen:
      return Llama3Starts(text, text.Of(Class::kNumber));
    case Pattern::kGptOss:
      return GptOssStarts(text);
    default:
      return text.Byte(' ');
  }
}

}  // namespace

void MarkPieces(Pattern pattern, Text& text) {
  if (pattern == Pattern::kNone) return;
  const Characters characters(text.cells);
  const SecretText starts = (Starts(pattern, characters) & characters.leads()).ToBytes(text.size());
  for (size_t i = 0; i < starts.size(); ++i) text.cells[i] |= Word(starts[i]) << kStartBit;
}

}  // namespace sordino::tokenizer
