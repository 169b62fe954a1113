// The conversation in a request.
#pragma once

#include "server/api_error.h"
#include "server/chat_prompt.h"
#include "server/fields.h"
#include "server/tools.h"

namespace sordino {

// From messages, add_generation_prompt and chat_template_kwargs. A message's parts are joined by
// line breaks, as in vLLM.
//
// Reveals: each message's role, and each part's type and sharing.
ApiResult<Chat> ReadChat(const Fields& body, const Tools& tools, const ChatTemplate& chat_template);

}  // namespace sordino
