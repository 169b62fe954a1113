// The spaces of SentencePiece's vocabularies: folding U+2581, and the space before a stretch.
#pragma once

#include "tokenizer/cells.h"
#include "tokenizer/definition.h"

namespace sordino::tokenizer {

// A prefix takes the gap before its stretch, so the text must start with a gap, and added tokens
// must have left one.
//
// Reveals: the number of cells.
void ApplySpacing(const Spacing& spacing, Text& text);

}  // namespace sordino::tokenizer
