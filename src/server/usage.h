// A request's counts of tokens.
#pragma once

#include <algorithm>
#include <cstddef>

#include "engine/generation.h"

namespace sordino {

struct Usage {
  void AddPrompt(const Usage& other) {
    prompt_tokens += other.prompt_tokens;
    cached_tokens += other.cached_tokens;
    shared_tokens += other.shared_tokens;
    recomputed_tokens += other.recomputed_tokens;
  }

  size_t prompt_tokens = 0;
  size_t cached_tokens = 0;      // Of the prompt's, those that were not computed.
  size_t shared_tokens = 0;      // Of the prompt's, those matched in the segment pool.
  size_t recomputed_tokens = 0;  // Of the shared ones.
  size_t completion_tokens = 0;
};

inline Usage PromptUsage(const Generation& generation) {
  const std::vector<Source>& sources = generation.sources();
  const size_t repaired = generation.repaired_tokens();
  const auto count = [&](Source source) -> size_t { return std::ranges::count(sources, source); };
  return {.prompt_tokens = sources.size(),
          .cached_tokens = count(Source::kPrefix) + count(Source::kShared) - repaired,
          .shared_tokens = count(Source::kShared) + count(Source::kRecomputed),
          .recomputed_tokens = count(Source::kRecomputed) + repaired};
}

}  // namespace sordino
