// How the engine's steps become a response.
#pragma once

#include <string>
#include <vector>

#include "server/dialect.h"
#include "server/fields.h"
#include "server/served_model.h"

namespace sordino {

enum class Api { kChat, kText };

struct ReplyOptions {
  Api api = Api::kChat;
  std::string head;  // The members that each object begins with: the id, the model and so on.
  std::vector<SecretText> stops;
  SpecialTokens special_tokens = SpecialTokens::kSkip;
  bool stream = false;
  bool include_usage = false;
  bool logprobs = false;
  bool return_token_ids = false;
  bool return_tokens_as_token_ids = false;
  bool echo = false;
  bool is_only_echo = false;  // With max_tokens of zero.
  size_t choices = 1;         // For each prompt.
  Dialect dialect = {};
};

// Less `logprobs`, `is_only_echo` and the dialect. Reveals: the options, and the stops' lengths.
ApiResult<ReplyOptions> ReadReplyOptions(const Fields& body, Api api, const ServedModel& model);

// The member `model`, or the model's first name without one. Reveals: the name.
ApiResult<std::string> ReadModelName(const Fields& body, const ServedModel& model);
ApiError UnknownModel();

}  // namespace sordino
