// How the next token is chosen from a row of logits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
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
  // As OpenAI's, on the reply's tokens, and as Hugging Face's, on the prompt's too. They come
  // first.
  float presence_penalty = 0;
  float frequency_penalty = 0;
  float repetition_penalty = 1;
};

constexpr size_t kMaxTopLogprobs = 20;
constexpr float kForbidden = -1e30F;  // As an offset.

struct ScoredToken {
  Token token;
  Secret<float> logprob;  // Of the model's own distribution, whatever the sampling. Finite.
};

struct SampleJob {
  Sampling sampling;
  Secret<float> draw;  // Uniform in [0, 1).
  // When set, the token gets its logprob, and this many of the likeliest tokens come with it.
  std::optional<size_t> top_logprobs;
  std::optional<Token> given = {};  // It is taken, whatever the sampling.
  // Both empty, or one for each token. A positive logit is divided and any other multiplied, and
  // then the offset is added.
  std::span<const Secret<float>> divisors = {};
  std::span<const Secret<float>> offsets = {};
};

struct Sampled {
  ScoredToken chosen;
  std::vector<ScoredToken> top;  // Likeliest first.
};

}  // namespace sordino
