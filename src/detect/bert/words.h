// BERT's basic tokenizer for cased models: it drops control characters, cuts at white space, and
// makes a word of each punctuation mark and each Chinese character.
#pragma once

#include "oblivious/secret.h"
#include "tokenizer/cells.h"

namespace sordino::bert {

// A cell of a word has tokenizer::kTextBit, and these.
constexpr unsigned kOpensWordBit = 9;
constexpr unsigned kOpensCharacterBit = 10;
constexpr unsigned kCueShift = 11;  // See windows.h.

// Builds the table that all calls share, which otherwise the first one does.
void PrepareWords();

struct SplitText {
  tokenizer::Text words;  // With origins. Cells that are not of a word are zero.
  SecretText spaces;      // For each byte of the input, one if it is of white space, or else zero.
};

// `text` is valid UTF-8. Reveals: its length.
SplitText SplitWords(SecretView text);

}  // namespace sordino::bert
