// What the engine is asked, and what it answers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cache/passage.h"
#include "cache/tenant.h"
#include "model/sampling.h"
#include "oblivious/secret.h"

namespace sordino {

enum class CacheMode {
  kAuto,   // The tenant's own prefixes, published text, and its passages.
  kExact,  // Only KV that a cold run would compute too.
  kOff,    // Nothing is read or written.
};

struct Request {
  TenantId tenant{};
  SecretText cache_salt = {};
  CacheMode cache_mode = CacheMode::kAuto;
  std::vector<Token> prompt = {};
  size_t max_tokens = 1;
  bool ignore_eos = false;
  Sampling sampling = {};
  // When set, each step has its token's logprob, and this many of the likeliest tokens.
  std::optional<size_t> top_logprobs = {};
  // What it may reuse of tenants' text, and offers for reuse. Only for CacheMode::kAuto.
  std::vector<Passage> passages = {};
  PartyId party{};
  // The prompt is only the start of one, which Engine::Extend will go on with.
  bool is_partial = false;
};

// Where the KV of a prompt token came from.
enum class Source : uint8_t { kComputed, kPrefix, kShared, kRecomputed };

enum class Finish {
  kEos,       // The step's token ends the reply, and is no part of its text.
  kLength,    // The step's token is the last that max_tokens allows.
  kShutdown,  // The engine stopped. The step has no token.
};

struct Step {
  ScoredToken chosen;
  std::vector<ScoredToken> top;  // Likeliest first.
  std::optional<Finish> finish;
};

}  // namespace sordino
