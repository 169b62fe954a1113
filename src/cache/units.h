// Cuts text into units, the least that a tenant's text is matched by (promise T4).
#pragma once

#include <span>
#include <vector>

#include "oblivious/mask.h"

namespace sordino {

constexpr size_t kMinUnitTokens = 32;

struct TokenEnding {
  ct::Mask sentence;  // Or a line.
  ct::Mask line;
  ct::Mask paragraph;
};

// The borders of consecutive units, or none. Cutting starts afresh at each paragraph or line of a
// unit's length, so that text is cut alike wherever it stands. Shorter paragraphs go with the one
// before them; at the text's two ends, where openings and questions stand, they are left out.
//
// Reveals: the number of tokens, and the borders.
std::vector<size_t> CutUnits(std::span<const Token> tokens, std::span<const TokenEnding> endings);

}  // namespace sordino
