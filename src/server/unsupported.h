// Parameters of OpenAI, vLLM and llama.cpp that would change a reply, and that Sordino lacks.
#pragma once

#include "server/api_error.h"
#include "server/fields.h"

namespace sordino {

// Names the first that the body gives a value other than its neutral one.
ApiStatus RefuseUnsupported(const Fields& body);

// The same for one message of a chat.
ApiStatus RefuseUnsupportedInMessage(const Fields& message);

}  // namespace sordino
