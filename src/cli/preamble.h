// The public tokens that documents are encoded behind.
#pragma once

#include <vector>

#include "base/result.h"
#include "chat/template.h"
#include "tokenizer/encoder.h"

namespace sordino {

// A fixed sentence at the start of a user's message, since that is where documents get quoted.
std::vector<Token> Preamble(const Encoder& encoder, const Result<ChatTemplate>& chat_template);

}  // namespace sordino
