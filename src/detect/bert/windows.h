// Cuts a text into the windows that the model reads one by one.
//
// The model's labels shift with their context, and a shared passage must be masked alike in every
// prompt. So windows end where the text itself says, and a change moves only those around it.
#pragma once

#include <vector>

#include "oblivious/secret.h"

namespace sordino::bert {

// What a word follows, and how it starts.
enum Cue : unsigned { kAfterLine, kAfterSentence, kAfterParagraph, kLowerCase, kCueBits };

// For each byte, a bit for each cue, as if a word started there. Reveals: the text's length.
SecretText CuesOf(SecretView text);

// Where each window ends. `cues` and `opens_word` have an element for each piece.
//
// Reveals: the result.
std::vector<size_t> CutWindows(SecretView cues, SecretView opens_word, size_t max_pieces);

}  // namespace sordino::bert
