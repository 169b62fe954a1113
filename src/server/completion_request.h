// What a client asks of /v1/chat/completions or /v1/completions.
#pragma once

#include <string>
#include <vector>

#include "engine/request.h"
#include "server/api_error.h"
#include "server/config.h"
#include "server/fields.h"
#include "server/keys.h"
#include "server/served_model.h"

namespace sordino {

enum class Api { kChat, kText };

// How the engine's steps become a response.
struct ReplyOptions {
  Api api = Api::kChat;
  std::string model;
  std::vector<SecretText> stops;
  SpecialTokens special_tokens = SpecialTokens::kSkip;
  bool stream = false;
  bool include_usage = false;
  bool logprobs = false;
  bool return_token_ids = false;
  bool return_tokens_as_token_ids = false;
};

struct CompletionRequest {
  Request request;  // Within the engine's limits.
  // If not null, the engine has begun on the prompt, and waits to be given the request.
  std::unique_ptr<Generation> begun;
  ReplyOptions reply;
};

// Unknown members are ignored.
//
// Reveals: the options, the stop strings' lengths, and what reading the prompt and FindPassages do.
ApiResult<CompletionRequest> ReadCompletionRequest(const Fields& body, Api api,
                                                   const Caller& caller, const ServedModel& model);

// The member `model`, or the model's first name without one. Reveals: the name.
ApiResult<std::string> ReadModelName(const Fields& body, const ServedModel& model);
ApiError UnknownModel();

}  // namespace sordino
