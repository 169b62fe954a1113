#include "server/prompt.h"

#include <algorithm>

#include "oblivious/mask.h"
#include "server/chat_request.h"

namespace sordino {
namespace {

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

bool HasPublicPart(const Chat& chat) {
  return std::ranges::any_of(chat.messages, [](const ChatMessage& message) {
    return std::ranges::count(message.parts, Origin::kPublic, &ChatPart::origin) > 0;
  });
}

Prompt EncodeKeepingText(const Encoder& encoder, RenderedChat text, bool is_literal) {
  Encoding encoding =
      encoder.EncodeWithOffsets(text.text, is_literal ? text.origins : SecretView());
  return {encoding.tokens, std::move(text), std::move(encoding)};
}

}  // namespace

ApiResult<Prompt> ReadChatPrompt(const Fields& body, Share share, const ServedModel& model,
                                 const SizeCheck& check, const OnStart& on_start) {
  SORDINO_ASSIGN(Chat chat, ReadChat(body));
  if (!model.chat_template)
    return Unsupported("messages", "cannot be used with this model: it has no chat template");
  SORDINO_TRY(check(CountBytes(chat), chat.messages.size()));
  const bool keeps_text =
      share >= Share::kOwn || (share == Share::kDeclared && HasPublicPart(chat));
  Result<RenderedChat> text = RenderChat(*model.chat_template, std::move(chat));
  if (!text.ok()) return BadField("messages", "cannot be rendered: " + text.error().message);
  if (keeps_text) return EncodeKeepingText(model.encoder, *std::move(text), true);
  return Prompt{model.encoder.EncodeInChunks(text->text, text->origins, on_start)};
}

ApiResult<Prompt> ReadRawPrompt(const Fields& body, Share share, const ServedModel& model,
                                const SizeCheck& check, const OnStart& on_start) {
  const json::Value* prompt = body.Find("prompt");
  if (!prompt) return body.Missing("prompt");
  if (const auto* batch = prompt->As<json::Array>();
      batch && !batch->empty() &&
      (batch->front().As<SecretText>() || batch->front().As<json::Tokens>())) {
    if (batch->size() > 1) return Unsupported("prompt", "must be one prompt, not a batch");
    prompt = &batch->front();
  }
  const auto* text = prompt->As<SecretText>();
  if (!text) {
    SORDINO_ASSIGN(auto ids, ReadTokenIds("prompt", *prompt, model.engine.vocabulary_size()));
    return Prompt{std::move(ids)};
  }

  SORDINO_ASSIGN(const bool adds_tokens, body.Bool("add_special_tokens", true));
  SORDINO_TRY(check(text->size(), 0));
  const OnStart on_chunk = [&](std::span<const Token> start) {
    std::vector<Token> tokens(start.begin(), start.end());
    if (adds_tokens) tokens.resize(model.encoder.AddSpecialTokens(tokens) + start.size());
    return !on_start || on_start(tokens);
  };
  const auto user = static_cast<uint8_t>(Origin::kUser);
  Prompt result =
      share >= Share::kOwn
          ? EncodeKeepingText(model.encoder, {*text, SecretText(text->size(), user)}, false)
          : Prompt{model.encoder.EncodeInChunks(*text, {}, on_chunk)};
  if (adds_tokens) result.leading_tokens = model.encoder.AddSpecialTokens(result.tokens);
  return result;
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
