#include "cache/retriever.h"

#include <algorithm>
#include <optional>

#include "cache/sweep.h"
#include "oblivious/mask.h"

namespace sordino {
namespace {

using Segments = std::span<const Segment* const>;

// Bounds the work on text that repeats itself.
constexpr size_t kMaxCandidates = 256;

// Every comparison that is declassified here holds inside a match, or fails because there is none.
// So its outcome follows from the matches and the segments.
bool IsHit(ct::Mask equal) { return Declassify(equal, Reveal::kCacheHit); }

// The first window from `first` on that some segment has, or the number of windows.
size_t NextHit(Segments segments, std::span<const WindowHash> windows, size_t first) {
  for (; first < windows.size(); first += kSweepQueries) {
    const auto queries = windows.subspan(first, std::min(kSweepQueries, windows.size() - first));
    SweepHits hits;
    for (const Segment* segment : segments) Sweep(segment->windows, queries, hits);
    for (size_t i = 0; i < queries.size(); ++i) {
      if (IsHit(hits[i])) return first + i;
    }
  }
  return windows.size();
}

// Each place that has `window`, as an empty match.
std::vector<Match> PlacesOf(Segments segments, const WindowHash& window, size_t position) {
  constexpr size_t kBlock = 512;
  std::vector<Match> places;
  for (const Segment* segment : segments) {
    const std::span windows = segment->windows;
    for (size_t first = 0; first < windows.size(); first += kBlock) {
      const auto block = windows.subspan(first, std::min(kBlock, windows.size() - first));
      SweepHits hits;
      Sweep(block, {&window, 1}, hits);
      if (!IsHit(hits[0])) continue;
      for (size_t i = 0; i < block.size(); ++i) {
        if (IsHit(ct::Equal(block[i], window))) places.push_back({segment, first + i, position, 0});
        if (places.size() == kMaxCandidates) return places;
      }
    }
  }
  return places;
}

// Compares the tokens themselves, so that a collision of hashes cannot splice the wrong KV.
Match Longest(std::vector<Match> candidates, std::span<const Token> prompt) {
  Match best = candidates.front();
  for (size_t length = 0; best.position + length < prompt.size(); ++length) {
    std::erase_if(candidates, [&](const Match& candidate) {
      const auto rest = std::span(candidate.segment->tokens).subspan(candidate.offset + length);
      return rest.empty() || !IsHit(ct::Equal(rest[0], prompt[best.position + length]));
    });
    if (candidates.empty()) break;
    best = candidates.front();
    best.tokens = length + 1;
  }
  return best;
}

}  // namespace

std::vector<Match> FindMatches(const WindowHasher& hasher, Segments segments,
                               std::span<const Token> prompt) {
  std::vector<Match> matches;
  if (segments.empty()) return matches;
  const std::vector<WindowHash> windows = hasher.Hash(prompt);
  for (size_t at = NextHit(segments, windows, 0); at < windows.size();) {
    const Match match = Longest(PlacesOf(segments, windows[at], at), prompt);
    const bool is_real = match.tokens >= kWindowTokens;
    if (is_real) matches.push_back(match);
    at = NextHit(segments, windows, at + (is_real ? match.tokens : 1));
  }
  return matches;
}

}  // namespace sordino
