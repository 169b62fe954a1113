#include "detect/bert/windows.h"

#include "oblivious/mask.h"

namespace sordino::bert {
namespace {

using ct::Mask;

// Words in lower case are counted, since other names then leave the windows as they were.
constexpr uint32_t kLeastPlainWords = 20;

Mask Has(SecretByte cues, Cue cue) { return Mask::FromBit(cues >> cue); }
SecretByte Bit(Mask mask, Cue cue) { return mask.Bit<uint8_t>() << cue; }

}  // namespace

SecretText CuesOf(SecretView text) {
  SecretText cues(text.size());
  SecretByte shortened;  // A bit for each of the last bytes that suggests "Mrs." or "e.g.".
  Mask after_stop, after_plain_stop, after_space, after_line, after_paragraph;
  for (size_t i = 0; i < text.size(); ++i) {
    const SecretByte byte = text[i];
    const Mask after_sentence = (after_plain_stop & after_space) | (after_stop & after_line);
    cues[i] = Bit(after_line, kAfterLine) | Bit(after_sentence, kAfterSentence) |
              Bit(after_paragraph, kAfterParagraph) | Bit(ct::InRange(byte, 'a', 'z'), kLowerCase);

    const Mask ends_line = ct::Equal(byte, '\n');
    const Mask is_stop = ct::Equal(byte, '.') | ct::Equal(byte, '!') | ct::Equal(byte, '?');
    after_space = ct::Equal(byte, ' ') | ct::InRange(byte, '\t', '\r');
    after_stop = is_stop | (after_stop & after_space);
    after_plain_stop = (is_stop & ct::Equal(shortened & 0xF, 0)) | (after_plain_stop & after_space);
    after_paragraph = (ends_line & after_line) | (after_paragraph & after_space);
    after_line = ends_line | (after_line & after_space);
    shortened = shortened << 1 | (is_stop | ct::InRange(byte, 'A', 'Z')).Bit<uint8_t>();
  }
  return cues;
}

std::vector<size_t> CutWindows(SecretView cues, SecretView opens_word, size_t max_pieces) {
  std::vector<size_t> ends;
  Secret<uint32_t> plain_words;
  for (size_t i = 0, length = 0; i < cues.size(); ++i, ++length) {
    const Mask opens = Mask::FromBit(opens_word[i]);
    const Mask has_enough = ~ct::Less(plain_words, kLeastPlainWords);
    const Mask is_long(length >= max_pieces / 2);
    const Mask is_due = Has(cues[i], kAfterParagraph) |
                        (Has(cues[i], kAfterSentence) & (has_enough | is_long)) |
                        (Has(cues[i], kAfterLine) & is_long) | Mask(length >= max_pieces * 7 / 8);
    // Each window is a sequence of its own.
    if (length == max_pieces || (length > 0 && Declassify(opens & is_due, Reveal::kUnits))) {
      ends.push_back(i);
      length = 0;
      plain_words = 0;
    }
    plain_words += (opens & Has(cues[i], kLowerCase)).Bit<uint32_t>();
  }
  if (!cues.empty()) ends.push_back(cues.size());
  return ends;
}

}  // namespace sordino::bert
