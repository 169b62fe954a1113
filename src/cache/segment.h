// Text that was encoded in the clean room, so that any prompt which quotes it can reuse its KV.
#pragma once

#include <vector>

#include "cache/annotation.h"
#include "cache/page_pool.h"
#include "cache/window_hash.h"
#include "model/batch.h"

namespace sordino {

struct Segment {
  std::vector<Token> tokens;
  std::vector<WindowHash> anchors;  // Of the tokens.
  RopeRange rope_range;
  PageLease kv;           // Of the preamble, and then of the tokens.
  size_t first_position;  // Of the tokens in `kv`.
  Annotation annotation = {};
};

}  // namespace sordino
