// From a conversation to a prompt's text.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "chat/template.h"
#include "json/value.h"
#include "oblivious/secret.h"

namespace sordino {

// Bytes of a message's text that are not plainly the user's.
struct ChatPart {
  size_t first;
  size_t bytes;
  Origin origin;
};

struct ChatMessage {
  std::string role;  // Never a client's own words: a template may build a control token from it.
  SecretText text;   // Valid UTF-8.
  json::Object details = {};  // Further members for the template, such as "name".
  std::vector<ChatPart> parts = {};
};

struct Chat {
  std::vector<ChatMessage> messages;
  bool add_generation_prompt = true;
  json::Object variables = {};  // Further ones for the template, such as "enable_thinking".
};

// Reveals: what ChatTemplate::Render does.
Result<RenderedChat> RenderChat(const ChatTemplate& chat_template, Chat chat);

}  // namespace sordino
