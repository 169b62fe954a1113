// The prompt of a request, as tokens.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "chat/origin.h"
#include "json/value.h"
#include "server/config.h"
#include "server/fields.h"
#include "server/served_model.h"
#include "server/tools.h"

namespace sordino {

struct Prompt {
  std::vector<Token> tokens;
  // Empty unless the tenant's `share` could find passages in it.
  RenderedChat text = {};
  Encoding encoding = {};
  uint32_t leading_tokens = 0;  // That stand before the encoding's.
  Reasoning reasoning = Reasoning::kNever;
};

struct PromptTerms {
  const ServedModel& model;
  Share share;
  // May refuse a prompt by its size, before the cost of rendering and tokenizing it. `messages` is
  // zero for plain text.
  std::function<ApiStatus(size_t bytes, size_t messages)> check_size;
  // Gets the start of a prompt while the rest is tokenized, unless passages could be found in it.
  // False gives up, and leaves the prompt cut short. May be empty.
  Encoder::OnChunk on_start = {};
};

// From `messages`. Only the template and the roles can spell control tokens, and nothing is added
// to what the template writes, so there is one BOS at most.
//
// Reveals: what ReadChat, RenderChat and the encoder do, and whether the template ends in a mark of
// reasoning.
ApiResult<Prompt> ReadChatPrompt(const Fields& body, const Tools& tools, const PromptTerms& terms);

// The member `prompt`, or its elements if it is a batch.
ApiResult<std::span<const json::Value>> PromptsOf(const Fields& body);

// Token ids, or text, which may spell control tokens. The result may be empty.
// Reveals: the number of bytes and of tokens, and whether all ids are in range.
ApiResult<Prompt> ReadRawPrompt(const json::Value& prompt, bool adds_special_tokens,
                                const PromptTerms& terms);

// The member `name`, whose value is given. Reveals: whether all ids are under `vocabulary_size`.
ApiResult<std::vector<Token>> ReadTokenIds(std::string_view name, const json::Value& value,
                                           size_t vocabulary_size);

}  // namespace sordino
