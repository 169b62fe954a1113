// What is checked of the operator's model: its tokenizer and chat template, and not its weights.
#pragma once

#include <memory>
#include <optional>

#include "base/result.h"
#include "chat/template.h"
#include "hub/hub.h"
#include "tokenizer/detokenizer.h"
#include "tokenizer/encoder.h"

namespace sordino::verify {

struct Subject {
  static Result<Subject> Load(const ModelSource& source);

  std::unique_ptr<Encoder> encoder;  // With one thread.
  std::unique_ptr<Detokenizer> detokenizer;
  std::optional<ChatTemplate> chat_template;
};

}  // namespace sordino::verify
