// The prompt of a request, as tokens.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "chat/origin.h"
#include "json/value.h"
#include "server/api_error.h"
#include "server/config.h"
#include "server/fields.h"
#include "server/served_model.h"

namespace sordino {

struct Prompt {
  std::vector<Token> tokens;
  // Empty unless the tenant's `share` could find passages in it.
  RenderedChat text = {};
  Encoding encoding = {};
  uint32_t leading_tokens = 0;  // That stand before the encoding's.
};

// May refuse a prompt by its size, before the cost of rendering and tokenizing it. `messages` is
// zero for plain text.
using SizeCheck = std::function<ApiStatus(size_t bytes, size_t messages)>;

// Gets the start of a prompt while the rest is tokenized, unless passages could be found in it.
// False gives up, and leaves the prompt cut short.
using OnStart = Encoder::OnChunk;

// From `messages`. Reveals: what ReadChat and ChatPrompt do.
ApiResult<Prompt> ReadChatPrompt(const Fields& body, Share share, const ServedModel& model,
                                 const SizeCheck& check, const OnStart& on_start);

// From `prompt`: token ids, or text, which may spell control tokens. The result may be empty.
// Reveals: the number of bytes and of tokens, and whether all ids are in range.
ApiResult<Prompt> ReadRawPrompt(const Fields& body, Share share, const ServedModel& model,
                                const SizeCheck& check, const OnStart& on_start);

// The member `name`, whose value is given. Reveals: whether all ids are under `vocabulary_size`.
ApiResult<std::vector<Token>> ReadTokenIds(std::string_view name, const json::Value& value,
                                           size_t vocabulary_size);

}  // namespace sordino
