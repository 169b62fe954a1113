#include "server/chat_request.h"

#include <array>

#include "server/unsupported.h"

namespace sordino {
namespace {

constexpr std::array<std::string_view, 5> kRoles = {"user", "assistant", "system", "developer",
                                                    "tool"};
constexpr std::array<std::string_view, 1> kPartTypes = {"text"};
constexpr std::array<std::string_view, 2> kSharings = {"public", "private"};

constexpr std::string_view kNoTools =
    "cannot be used with this model: it has no known way to call tools";

ApiStatus AppendPart(const Fields& part, ChatMessage& message) {
  SORDINO_TRY(part.Choice("type", kPartTypes));
  SORDINO_ASSIGN(const std::optional<size_t> sharing, part.Choice("sharing", kSharings));
  SORDINO_ASSIGN(const SecretText* text, part.Text("text"));
  if (!text) return part.Missing("text");
  if (sharing && !text->empty()) {
    const Origin origin = kSharings[*sharing] == "public" ? Origin::kPublic : Origin::kPrivate;
    message.parts.push_back({message.text.size(), text->size(), origin});
  }
  message.text.insert(message.text.end(), text->begin(), text->end());
  return kAccepted;
}

ApiStatus ReadContent(const Fields& fields, const json::Value& content, ChatMessage& message) {
  if (const auto* text = content.As<SecretText>()) {
    message.text = *text;
    return kAccepted;
  }
  const auto* parts = content.As<json::Array>();
  if (!parts) return BadField(fields.Path("content"), "must be a string or an array of parts");
  for (size_t i = 0; i < parts->size(); ++i) {
    if (i > 0) {
      message.parts.push_back({message.text.size(), 1, Origin::kTemplate});
      message.text.emplace_back('\n');
    }
    SORDINO_ASSIGN(const Fields part, fields.Element("content", *parts, i));
    SORDINO_TRY(AppendPart(part, message));
  }
  return kAccepted;
}

ApiResult<ChatMessage> ReadMessage(const Fields& fields, const ChatTemplate& chat_template) {
  SORDINO_TRY(RefuseUnsupportedInMessage(fields));
  SORDINO_ASSIGN(const std::optional<size_t> role, fields.Choice("role", kRoles));
  if (!role) return fields.Missing("role");
  ChatMessage message;
  // Few templates know OpenAI's newer name for it.
  message.role = kRoles[*role] == "developer" ? "system" : kRoles[*role];

  if (const json::Value* content = fields.Find("content")) {
    SORDINO_TRY(ReadContent(fields, *content, message));
  } else if (message.role != "assistant") {
    return fields.Missing("content");
  }
  for (const char* name : {"name", "tool_call_id", "reasoning_content"}) {
    SORDINO_ASSIGN(const SecretText* detail, fields.Text(name));
    if (detail) message.details.emplace_back(name, json::Value{*detail});
  }
  SORDINO_ASSIGN(json::Value calls,
                 ReadToolCalls(fields, chat_template.Mentions("arguments is string")));
  if (calls.As<json::Array>()->empty()) return message;
  if (!chat_template.Mentions("tool_calls"))
    return Unsupported(fields.Path("tool_calls"), kNoTools);
  message.details.emplace_back("tool_calls", std::move(calls));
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

ApiResult<Chat> ReadChat(const Fields& body, const Tools& tools,
                         const ChatTemplate& chat_template) {
  const json::Value* value = body.Find("messages");
  if (!value) return body.Missing("messages");
  const auto* messages = value->As<json::Array>();
  if (!messages || messages->empty()) {
    return BadField("messages", "must be an array of one message or more");
  }
  Chat chat;
  for (size_t i = 0; i < messages->size(); ++i) {
    SORDINO_ASSIGN(const Fields fields, body.Element("messages", *messages, i));
    SORDINO_ASSIGN(chat.messages.emplace_back(), ReadMessage(fields, chat_template));
  }
  SORDINO_ASSIGN(chat.add_generation_prompt, body.Bool("add_generation_prompt", true));
  SORDINO_ASSIGN(chat.variables, ReadVariables(body));
  if (tools.offered) {
    if (CallStyleOf(chat_template) == CallStyle::kNone) return Unsupported("tools", kNoTools);
    chat.variables.emplace_back("tools", json::Value{*tools.offered});
  }
  SORDINO_ASSIGN(const bool adds_tokens, body.Bool("add_special_tokens", false));
  if (adds_tokens) return Unsupported("add_special_tokens", "is not supported with 'messages'");
  return chat;
}

}  // namespace sordino
