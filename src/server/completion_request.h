// What a client asks of /v1/chat/completions or /v1/completions.
#pragma once

#include <memory>
#include <vector>

#include "grammar/grammars.h"
#include "server/caller.h"
#include "server/reply_options.h"

namespace sordino {

struct CompletionRequest {
  std::vector<Request> prompts;  // Each within the engine's limits.
  ReplyOptions reply;
  Grammars::MakeConstraint make_constraint = {};  // For each choice. May be empty.
  // If not null, the engine has begun on the first prompt, and waits to be given its request.
  std::unique_ptr<Generation> begun = {};
};

// Unknown members are ignored.
//
// Reveals: the options, and what reading the prompts, the schema and FindPassages do.
ApiResult<CompletionRequest> ReadCompletionRequest(const Fields& body, Api api,
                                                   const Caller& caller, const ServedModel& model);

// LiteLLM knows it by its first words.
ApiError ContextOverflow(Api api, size_t context, std::string_view prompt_tokens,
                         std::optional<int64_t> max_tokens);

}  // namespace sordino
