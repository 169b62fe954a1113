// Unicode's normalization form C.
#pragma once

#include <string>

#include "tokenizer/cells.h"

namespace sordino::tokenizer {

// Builds the tables that all calls share, which otherwise the first one does.
void PrepareNfc();

// Normalizes each stretch. A run of over kMaxSortedMarks combining marks (see nfc_kernels.h) may be
// left partly out of order.
//
// Reveals: the number of cells, and whether the text grew by more than a sixteenth of them, as only
// some rare characters can make it do. Then the cells are tripled.
void ApplyNfc(Text& text);

// For public text.
std::string PublicNfc(const std::string& text);

}  // namespace sordino::tokenizer
