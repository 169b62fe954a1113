// The public tokens of the clean room.
#pragma once

#include <optional>
#include <vector>

#include "chat/template.h"
#include "tokenizer/encoder.h"

namespace sordino {

// What text is encoded behind: a fixed sentence at the start of a user's message, since that is
// where documents get quoted.
std::vector<Token> Preamble(const Encoder& encoder,
                            const std::optional<ChatTemplate>& chat_template);

// What stands for a masked span.
Token Placeholder(const Encoder& encoder);

}  // namespace sordino
