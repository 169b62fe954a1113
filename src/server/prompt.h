// The prompt of a request, as tokens.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "json/value.h"
#include "server/api_error.h"
#include "server/fields.h"
#include "server/served_model.h"

namespace sordino {

// May refuse a prompt by its size, before the cost of rendering and tokenizing it. `messages` is
// zero for plain text.
using SizeCheck = std::function<ApiStatus(size_t bytes, size_t messages)>;

// From `messages`. Reveals: what ReadChat and ChatPrompt do.
ApiResult<std::vector<Token>> ReadChatPrompt(const Fields& body, const ServedModel& model,
                                             const SizeCheck& check);

// From `prompt`: token ids, or text, which may spell control tokens. The result may be empty.
// Reveals: the number of bytes and of tokens, and whether all ids are in range.
ApiResult<std::vector<Token>> ReadRawPrompt(const Fields& body, const ServedModel& model,
                                            const SizeCheck& check);

// The member `name`, whose value is given. Reveals: whether all ids are under `vocabulary_size`.
ApiResult<std::vector<Token>> ReadTokenIds(std::string_view name, const json::Value& value,
                                           size_t vocabulary_size);

}  // namespace sordino
