#include "server/chat_request.h"

#include <array>

#include "server/unsupported.h"

namespace sordino {
namespace {

constexpr std::array<std::string_view, 5> kRoles = {"user", "assistant", "system", "developer",
                                                    "tool"};
constexpr std::array<std::string_view, 1> kPartTypes = {"text"};
constexpr std::array<std::string_view, 2> kSharings = {"public", "private"};

ApiResult<const SecretText*> ReadPart(const Fields& part) {
  SORDINO_TRY(part.Choice("type", kPartTypes));
  SORDINO_TRY(part.Choice("sharing", kSharings));
  SORDINO_ASSIGN(const SecretText* text, part.Text("text"));
  if (!text) return part.Missing("text");
  return text;
}

ApiResult<SecretText> ReadContent(const Fields& message, const json::Value& content) {
  if (const auto* text = content.As<SecretText>()) return *text;
  const auto* parts = content.As<json::Array>();
  if (!parts) return BadField(message.Path("content"), "must be a string or an array of parts");
  SecretText joined;
  for (size_t i = 0; i < parts->size(); ++i) {
    SORDINO_ASSIGN(const Fields part, message.Element("content", *parts, i));
    SORDINO_ASSIGN(const SecretText* text, ReadPart(part));
    if (i > 0) joined.emplace_back('\n');
    joined.insert(joined.end(), text->begin(), text->end());
  }
  return joined;
}

ApiResult<ChatMessage> ReadMessage(const Fields& fields) {
  SORDINO_TRY(RefuseUnsupportedInMessage(fields));
  SORDINO_ASSIGN(const std::optional<size_t> role, fields.Choice("role", kRoles));
  if (!role) return fields.Missing("role");
  ChatMessage message;
  // Few templates know OpenAI's newer name for it.
  message.role = kRoles[*role] == "developer" ? "system" : kRoles[*role];

  if (const json::Value* content = fields.Find("content")) {
    SORDINO_ASSIGN(message.text, ReadContent(fields, *content));
  } else if (message.role != "assistant") {
    return fields.Missing("content");
  }
  for (const char* name : {"name", "tool_call_id", "reasoning_content"}) {
    SORDINO_ASSIGN(const SecretText* detail, fields.Text(name));
    if (detail) message.details.emplace_back(name, json::Value{*detail});
  }
  return message;
}

ApiResult<json::Object> ReadVariables(const Fields& body) {
  constexpr std::string_view kName = "chat_template_kwargs";
  SORDINO_ASSIGN(const Fields fields, body.Object(kName));
  const json::Value* variables = body.Find(kName);
  if (!variables) return json::Object();
  for (const char* name : {"messages", "add_generation_prompt", "tools"}) {
    if (variables->Find(name)) return BadField(fields.Path(name), "cannot be set here");
  }
  return *variables->As<json::Object>();
}

}  // namespace

ApiResult<Chat> ReadChat(const Fields& body) {
  const json::Value* value = body.Find("messages");
  if (!value) return body.Missing("messages");
  const auto* messages = value->As<json::Array>();
  if (!messages || messages->empty()) {
    return BadField("messages", "must be an array of one message or more");
  }
  Chat chat;
  for (size_t i = 0; i < messages->size(); ++i) {
    SORDINO_ASSIGN(const Fields fields, body.Element("messages", *messages, i));
    SORDINO_ASSIGN(chat.messages.emplace_back(), ReadMessage(fields));
  }
  SORDINO_ASSIGN(chat.add_generation_prompt, body.Bool("add_generation_prompt", true));
  SORDINO_ASSIGN(chat.variables, ReadVariables(body));
  SORDINO_ASSIGN(const bool adds_tokens, body.Bool("add_special_tokens", false));
  if (adds_tokens) return Unsupported("add_special_tokens", "is not supported with 'messages'");
  return chat;
}

}  // namespace sordino
