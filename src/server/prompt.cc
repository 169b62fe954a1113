#include "server/prompt.h"

#include "oblivious/mask.h"
#include "server/chat_request.h"

namespace sordino {
namespace {

template <typename T>
ApiResult<const T*> Require(const Result<const T*>& part, const char* param) {
  if (part.ok()) return *part;
  return Unsupported(param, "cannot be used with this model: " + part.error().message);
}

size_t CountBytes(const json::Object& members);

size_t CountBytes(const json::Value& value) {
  if (const auto* text = value.As<SecretText>()) return text->size();
  if (const auto* members = value.As<json::Object>()) return CountBytes(*members);
  if (const auto* tokens = value.As<json::Tokens>()) return tokens->size();
  size_t bytes = 1;
  if (const auto* array = value.As<json::Array>()) {
    for (const json::Value& element : *array) bytes += CountBytes(element);
  }
  return bytes;
}

size_t CountBytes(const json::Object& members) {
  size_t bytes = 0;
  for (const auto& [name, value] : members) bytes += name.size() + CountBytes(value);
  return bytes;
}

// All that the template could copy into the prompt.
size_t CountBytes(const Chat& chat) {
  size_t bytes = CountBytes(chat.variables);
  for (const ChatMessage& message : chat.messages) {
    bytes += message.text.size() + CountBytes(message.details);
  }
  return bytes;
}

}  // namespace

ApiResult<std::vector<Token>> ReadChatPrompt(const Fields& body, const ServedModel& model,
                                             const SizeCheck& check) {
  SORDINO_ASSIGN(Chat chat, ReadChat(body));
  SORDINO_ASSIGN(const ChatTemplate* chat_template, Require(model.chat_template, "messages"));
  SORDINO_ASSIGN(const Encoder* encoder, Require(model.encoder, "messages"));
  SORDINO_TRY(check(CountBytes(chat), chat.messages.size()));
  Result<std::vector<Token>> tokens = ChatPrompt(*chat_template, *encoder, std::move(chat));
  if (!tokens.ok()) return BadField("messages", "cannot be rendered: " + tokens.error().message);
  return *std::move(tokens);
}

ApiResult<std::vector<Token>> ReadRawPrompt(const Fields& body, const ServedModel& model,
                                            const SizeCheck& check) {
  const json::Value* prompt = body.Find("prompt");
  if (!prompt) return body.Missing("prompt");
  if (const auto* batch = prompt->As<json::Array>();
      batch && !batch->empty() &&
      (batch->front().As<SecretText>() || batch->front().As<json::Tokens>())) {
    if (batch->size() > 1) return Unsupported("prompt", "must be one prompt, not a batch");
    prompt = &batch->front();
  }
  const auto* text = prompt->As<SecretText>();
  if (!text) return ReadTokenIds("prompt", *prompt, model.engine.vocabulary_size());

  SORDINO_ASSIGN(const bool adds_tokens, body.Bool("add_special_tokens", true));
  SORDINO_ASSIGN(const Encoder* encoder, Require(model.encoder, "prompt"));
  SORDINO_TRY(check(text->size(), 0));
  std::vector<Token> tokens = encoder->Encode(*text);
  if (adds_tokens) encoder->AddSpecialTokens(tokens);
  return tokens;
}

ApiResult<std::vector<Token>> ReadTokenIds(std::string_view name, const json::Value& value,
                                           size_t vocabulary_size) {
  if (const auto* array = value.As<json::Array>(); array && array->empty()) return json::Tokens();
  if (const auto* ids = value.As<json::Tokens>()) {
    ct::Mask in_range(true);
    for (const Token id : *ids) in_range &= ct::Less(id, static_cast<uint32_t>(vocabulary_size));
    // The refusal shows as much.
    if (Declassify(in_range, Reveal::kInvalidInput)) return *ids;
  }
  return BadField(std::string(name),
                  fmt::format("must be {}an array of token ids from 0 to {}",
                              name == "prompt" ? "a string or " : "", vocabulary_size - 1));
}

}  // namespace sordino
