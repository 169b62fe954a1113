#include "cache/retriever.h"

#include <algorithm>
#include <optional>

#include "cache/sweep.h"
#include "oblivious/mask.h"

namespace sordino {
namespace {

// All the segments' anchors, as one table.
struct Anchors {
  explicit Anchors(std::span<const Segment* const> all) : segments(all) {
    for (const Segment* segment : segments) {
      starts.push_back(hashes.size());
      hashes.insert(hashes.end(), segment->anchors.begin(), segment->anchors.end());
    }
  }

  // An empty match at an anchor.
  Match At(size_t index, size_t position) const {
    const size_t owner = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
    return {segments[owner], (index - starts[owner]) * kAnchorStride, position, 0};
  }

  std::span<const Segment* const> segments;
  std::vector<size_t> starts;
  std::vector<WindowHash> hashes;
};

// Bounds the work on text that repeats itself.
constexpr size_t kMaxCandidates = 32;

// Every comparison that is declassified here holds inside a quoted run, or fails because there is
// none. So its outcome follows from those runs and the segments.
bool IsHit(ct::Mask equal) { return Declassify(equal, Reveal::kCacheHit); }

// The first window from `first` on that some segment has, or the number of windows.
size_t NextHit(const Anchors& anchors, std::span<const WindowHash> windows, size_t first) {
  for (; first < windows.size(); first += kSweepQueries) {
    const auto queries = windows.subspan(first, std::min(kSweepQueries, windows.size() - first));
    SweepHits hits;
    Sweep(anchors.hashes, queries, hits);
    for (size_t i = 0; i < queries.size(); ++i) {
      if (IsHit(hits[i])) return first + i;
    }
  }
  return windows.size();
}

// Each place that has `window`, as an empty match.
std::vector<Match> PlacesOf(const Anchors& anchors, const WindowHash& window, size_t position) {
  constexpr size_t kBlock = 256;
  std::vector<Match> places;
  const std::span table = anchors.hashes;
  for (size_t first = 0; first < table.size(); first += kBlock) {
    const auto block = table.subspan(first, std::min(kBlock, table.size() - first));
    SweepHits hits;
    Sweep(block, {&window, 1}, hits);
    if (!IsHit(hits[0])) continue;
    for (size_t i = 0; i < block.size(); ++i) {
      if (IsHit(ct::Equal(block[i], window))) places.push_back(anchors.At(first + i, position));
      if (places.size() == kMaxCandidates) return places;
    }
  }
  return places;
}

// Grows an empty match both ways, but not to before `start`. It compares the tokens themselves, so
// that a collision of hashes cannot splice the wrong KV.
Match Grow(Match match, std::span<const Token> prompt, size_t start) {
  const std::span text = match.segment->tokens;
  while (match.offset > 0 && match.position > start &&
         IsHit(ct::Equal(text[match.offset - 1], prompt[match.position - 1]))) {
    --match.offset, --match.position, ++match.tokens;
  }
  const size_t most = std::min(text.size() - match.offset, prompt.size() - match.position);
  while (match.tokens < most && IsHit(ct::Equal(text[match.offset + match.tokens],
                                                prompt[match.position + match.tokens]))) {
    ++match.tokens;
  }
  return match;
}

// The longest of the earliest matches from `start` on.
std::optional<Match> NextMatch(const Anchors& anchors, std::span<const Token> prompt,
                               std::span<const WindowHash> windows, size_t start) {
  std::optional<Match> best;
  for (size_t at = NextHit(anchors, windows, start); at < windows.size();
       at = NextHit(anchors, windows, at + 1)) {
    for (const Match& place : PlacesOf(anchors, windows[at], at)) {
      const Match match = Grow(place, prompt, start);
      if (match.tokens < kLeastMatchTokens) continue;
      if (!best ||
          std::pair(match.position, best->tokens) < std::pair(best->position, match.tokens)) {
        best = match;
      }
    }
    // Any rival has an anchor by then.
    if (best) windows = windows.first(std::min(windows.size(), best->position + kAnchorStride));
  }
  return best;
}

}  // namespace

std::vector<Match> FindMatches(const WindowHasher& hasher, std::span<const Segment* const> segments,
                               std::span<const Token> prompt) {
  std::vector<Match> matches;
  if (segments.empty()) return matches;
  const std::vector<WindowHash> windows = hasher.Hash(prompt);
  const Anchors anchors(segments);
  size_t start = 0;
  while (const std::optional<Match> match = NextMatch(anchors, prompt, windows, start)) {
    matches.push_back(*match);
    start = match->position + match->tokens;
  }
  return matches;
}

}  // namespace sordino
