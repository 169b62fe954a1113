#include "engine/splice.h"

#include <algorithm>
#include <cmath>

namespace sordino {
namespace {

// Tokens lean hardest on what stands just before them. In the clean room that was the preamble for
// the first of a match, and a placeholder for the first after a mask.
constexpr size_t kLeastAtStart = 16;
constexpr size_t kMostAtStart = 32;
constexpr size_t kAfterMask = 2;
// Passages that were encoded apart have never seen each other. The tokens that the question attends
// to repair that best, so they get this share, and each passage's start gets few.
constexpr double kAttendedShare = 0.1;
constexpr size_t kAtStartAmongMany = 4;

// Tokens of a splice that follow each other in the prompt too.
struct Run {
  KvRange from;
  size_t position;
  size_t tokens;
  size_t recomputed;  // Its first ones.
};

size_t ShareOf(double share, size_t tokens) {
  return static_cast<size_t>(std::ceil(share * static_cast<double>(tokens)));
}

// Marks them as recomputed, for now.
std::vector<Run> ClaimRuns(const Splice& splice, Placement& kv) {
  std::vector<Run> runs;
  for (size_t i = 0; i < splice.positions.size(); ++i) {
    const uint32_t position = splice.positions[i];
    if (position == kPlaceholder || kv.sources[position] != Source::kComputed) continue;
    if (runs.empty() || runs.back().position + runs.back().tokens != position) {
      runs.push_back({{splice.from.pages, splice.from.first + i}, position, 0, kAfterMask});
    }
    ++runs.back().tokens;
    kv.sources[position] = Source::kRecomputed;
  }
  return runs;
}

size_t TokensOf(const std::vector<Run>& runs) {
  size_t tokens = 0;
  for (const Run& run : runs) tokens += run.tokens;
  return tokens;
}

}  // namespace

void ApplySplices(std::span<const Splice> splices, size_t prefix_tokens, size_t prompt_tokens,
                  std::optional<double> recompute, Decoder& decoder, Placement& kv) {
  std::vector<std::vector<Run>> matches;
  size_t matched = 0;
  size_t largest = 0;
  for (const Splice& splice : splices) {
    std::vector<Run> runs = ClaimRuns(splice, kv);
    matched += TokensOf(runs);
    largest = std::max(largest, TokensOf(runs));
    if (!runs.empty()) matches.push_back(std::move(runs));
  }
  const bool is_many = !recompute && largest < matched * 9 / 10;

  size_t shared = 0;
  for (std::vector<Run>& runs : matches) {
    runs.front().recomputed =
        is_many ? kAtStartAmongMany : std::clamp(TokensOf(runs) / 8, kLeastAtStart, kMostAtStart);
    for (const Run& run : runs) {
      const size_t skipped = recompute ? ShareOf(*recompute, run.tokens) : run.recomputed;
      const size_t first = std::max(prefix_tokens, run.position + skipped);
      const size_t end = std::min(run.position + run.tokens, prompt_tokens - 1);
      if (first >= end) continue;
      std::fill(&kv.sources[first], &kv.sources[end], Source::kShared);
      kv.exact_tokens = std::min(kv.exact_tokens, first);
      decoder.MoveKv({run.from.pages, run.from.first + first - run.position},
                     {kv.lease.pages(), first}, end - first, kv.rope_range);
      shared += end - first;
    }
  }
  if (!is_many || shared == 0) return;
  kv.repair.emplace(kv.sources, prompt_tokens, ShareOf(kAttendedShare, shared));
  kv.repaired_tokens = kv.repair->tokens();
}

}  // namespace sordino
