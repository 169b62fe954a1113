// The pre-tokenizers' regular expressions, restated as rules on sets of positions.
#pragma once

#include "tokenizer/cells.h"
#include "tokenizer/definition.h"

namespace sordino::tokenizer {

// Sets kStartBit on the first byte of each piece that the pattern gives.
//
// Reveals: the number of cells.
void MarkPieces(Pattern pattern, Text& text);

}  // namespace sordino::tokenizer
