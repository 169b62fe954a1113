// The public setting in which all shared text is encoded.
#pragma once

#include <span>
#include <vector>

#include "model/batch.h"

namespace sordino {

struct CleanRoom {
  // A map for a sequence's first `keys` positions, in which what a receiver will have differently
  // is foreign: the preamble, and the placeholders among `tokens`, which start at position zero.
  // The first position draws attention whatever it holds, and counts nowhere.
  AttentionMap NewMap(size_t keys, std::span<const Token> tokens = {}) const;

  std::vector<Token> preamble = {};  // It absorbs that attention sink.
  Token placeholder = UINT32_MAX;    // For a masked span.
};

}  // namespace sordino
