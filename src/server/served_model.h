// The model behind the routes.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "tokenizer/detokenizer.h"
#include "tokenizer/encoder.h"

namespace sordino {

class ChatTemplate;

// What it points to must outlive the server's run.
struct ServedModel {
  // What a request's `model` may be: at least one. Replies give the one that was asked for.
  std::vector<std::string> names;
  Engine& engine;
  const Detokenizer& detokenizer;
  // Each of these is the thing, or why there is none. A request that needs it gets a 400 with that
  // reason. Prompts of token ids need neither.
  Result<const Encoder*> encoder;
  Result<const ChatTemplate*> chat_template;
  Sampling default_sampling;
};

}  // namespace sordino
