// How the next token is chosen from a row of logits.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "oblivious/secret.h"

namespace sordino {

// The limits apply in the order top_k, top_p, min_p, after the temperature.
struct Sampling {
  float temperature = 1;  // Zero takes the likeliest token.
  float top_p = 1;
  float min_p = 0;
  uint32_t top_k = 0;  // Zero is no limit.
  std::optional<uint64_t> seed = {};
};

constexpr size_t kMaxTopLogprobs = 20;

struct ScoredToken {
  Token token;
  Secret<float> logprob;  // Of the model's own distribution, whatever the sampling. Finite.
};

struct SampleJob {
  Sampling sampling;
  Secret<float> draw;  // Uniform in [0, 1).
  // When set, the token gets its logprob, and this many of the likeliest tokens come with it.
  std::optional<size_t> top_logprobs;
};

struct Sampled {
  ScoredToken chosen;
  std::vector<ScoredToken> top;  // Likeliest first.
};

}  // namespace sordino
