// The model behind the routes.
#pragma once

#include <string>
#include <vector>

#include "detect/load.h"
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
  const Encoder& encoder;
  const ChatTemplate* chat_template;  // Null if the model has none.
  Sampling default_sampling;
  Detectors detectors = {};
  Token placeholder = {};  // Stands for each masked span in the clean room.
};

}  // namespace sordino
