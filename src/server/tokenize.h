// /tokenize and /detokenize, with vLLM's fields.
#pragma once

#include "server/http.h"
#include "server/served_model.h"

namespace sordino {

// The tokens that a completion with the same `prompt` or `messages` would have.
// Reveals: what reading that prompt does. The ids are padded.
ApiResult<HttpResponse> Tokenize(HttpRequest& request, const ServedModel& model);

// Keeps special tokens. Reveals: the number of tokens, and the text's lengths.
ApiResult<HttpResponse> Detokenize(HttpRequest& request, const ServedModel& model);

}  // namespace sordino
