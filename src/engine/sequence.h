// A request inside the engine.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "cache/fingerprint.h"
#include "cache/page_pool.h"
#include "engine/channel.h"
#include "engine/repair.h"
#include "engine/request.h"
#include "engine/steering.h"

namespace sordino {

// A running sequence's KV.
struct Placement {
  PageLease lease;
  RopeRange rope_range;
  std::vector<Source> sources = {};   // Of the tokens that it had when it was placed.
  std::deque<uint32_t> pending = {};  // The positions left to compute, rising. The last is its end.
  std::optional<Repair> repair = {};  // Until its last round, `pending` is for it to read.
  size_t repaired_tokens = 0;

  // KV from this position on is approximate: it is spliced, or has attended to spliced KV.
  size_t exact_tokens = SIZE_MAX;
  uint64_t epoch = 0;                   // Of the documents that it may have spliced.
  std::vector<Fingerprint> names = {};  // Of its first pages, as the prefix cache has them.
  Fingerprint chain = {};               // Of those pages' tokens.
};

struct Sequence {
  Request request;            // Its prompt has moved to `tokens`.
  std::vector<Token> tokens;  // The prompt, and the reply so far.
  size_t prompt_tokens;
  std::shared_ptr<Channel> channel;
  std::optional<std::mt19937_64> seeded = {};
  // Empty while it waits. A pre-empted sequence waits again, and recomputes what it lost.
  std::optional<Placement> kv = {};
  bool is_finished = false;
  const Generation* caller = nullptr;
  std::optional<Request> extension = {};  // Waits for the pass that is running to end.
  std::optional<Steering> steering = {};
  std::vector<Sampled> prompt_scores = {};

  bool is_scoring() const { return request.scores_prompt && generated() == 0; }
  // A partial prompt's last token waits, since the next would be sampled from it.
  size_t ready_rows() const { return kv->pending.size() - (request.is_partial ? 1 : 0); }
  size_t generated() const { return tokens.size() - prompt_tokens; }
};

}  // namespace sordino
