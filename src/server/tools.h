// A chat's tools, and the formats that constrain its reply.
#pragma once

#include <optional>
#include <string>

#include "server/dialect.h"
#include "server/fields.h"

namespace sordino {

struct Tools {
  const json::Array* offered = nullptr;  // For the template. Null if there are none to call.
  bool is_one_call = false;
  // If a call is required, the functions that it may be of.
  std::vector<const json::Value*> required = {};
};

// From `tools`, `tool_choice` and `parallel_tool_calls`. It points into the body.
// Reveals: which tool is chosen.
ApiResult<Tools> ReadTools(const Fields& body);

// An assistant message's `tool_calls`, in the form that templates take. Most want the arguments as
// an object. Reveals: then what json::Parse does of those.
ApiResult<json::Value> ReadToolCalls(const Fields& message, bool keeps_arguments_as_text);

// The schema that the reply must fit, from `response_format` or a required call.
// Reveals: the schema.
ApiResult<std::optional<std::string>> ReadSchema(const Fields& body, const Tools& tools,
                                                 bool may_use_grammars);

}  // namespace sordino
