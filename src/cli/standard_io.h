// Standard input and output, for the commands that filter text.
#pragma once

#include <functional>

#include "base/result.h"
#include "oblivious/secret.h"

namespace sordino {

// Calls `answer` on all of stdin, or with `jsonl` on each line that is not blank.
Status ForEachInput(bool jsonl, const std::function<Status(SecretView)>& answer);

// The input itself, or with `jsonl` its member "text". It is valid UTF-8.
Result<SecretText> ReadText(SecretView input, bool jsonl);

void Print(SecretView text);

}  // namespace sordino
