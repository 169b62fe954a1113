// Renders a template on variables written as JSON.
#pragma once

#include <string>
#include <string_view>

#include "chat/template.h"
#include "json/reader.h"
#include "support/reveal.h"

namespace sordino {

inline json::Object Variables(std::string_view json) {
  return *json::Parse(Classify(json))->As<json::Object>();
}

inline Result<RenderedChat> TryRender(std::string_view source, const json::Object& variables,
                                      std::span<const OriginMark> marks = {}) {
  SORDINO_ASSIGN(const ChatTemplate parsed, ChatTemplate::Parse(source, {{"bos_token", "<s>"}}));
  return parsed.Render(variables, marks);
}

// The text, or else the error.
inline std::string Render(std::string_view source, std::string_view json = "{}") {
  const Result<RenderedChat> chat = TryRender(source, Variables(json));
  return chat.ok() ? PeekText(chat->text) : chat.error().message;
}

inline std::string Repeat(std::string_view text, size_t count) {
  std::string repeated;
  for (size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

}  // namespace sordino
