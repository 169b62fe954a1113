// Baselines that share fixed chunks, in the manner of three papers. None of them keeps T2.
#pragma once

#include <string>

#include "base/result.h"

namespace sordino {

// Each line of input has a `prompt`, whether each of its tokens is `private`, and a `donor` that
// differs only in those. Each line of output has the cold run and each baseline's, with its hits,
// its seconds to the first token, its greedy reply, and its logprobs along the cold reply.
Status RunChunkBaselines(const std::string& model, size_t reply_tokens);

}  // namespace sordino
