// Finds the runs of a prompt that quote a segment, at any offset of either.
#pragma once

#include <span>
#include <vector>

#include "cache/segment.h"

namespace sordino {

struct Match {
  const Segment* segment;
  size_t offset;    // In the segment's tokens.
  size_t position;  // In the prompt.
  size_t tokens;    // At least kLeastMatchTokens.
};

// From left to right, each as long as it can be. `hasher` made the segments' anchors. The time
// is that of one sweep over all the anchors for each token that is not matched.
//
// Reveals: the prompt's length, and each run that quotes an anchor, even one too short to match.
// Anchors are swept and not probed, since probes would show which private windows repeat.
std::vector<Match> FindMatches(const WindowHasher& hasher, std::span<const Segment* const> segments,
                               std::span<const Token> prompt);

}  // namespace sordino
