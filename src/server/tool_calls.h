// Finds tool calls in what a model wrote.
#pragma once

#include <vector>

#include "oblivious/secret.h"

namespace sordino {

struct ToolCall {
  SecretText name;
  SecretText arguments;  // JSON, as the model wrote it.
};

// From one call, or an array of them. None if the text is anything else. It is valid UTF-8.
//
// Reveals: where each call's members lie. Nothing within the arguments.
std::vector<ToolCall> FindToolCalls(SecretView text);

}  // namespace sordino
