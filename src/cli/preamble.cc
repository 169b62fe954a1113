#include "cli/preamble.h"

#include <string>

#include "oblivious/mask.h"
#include "server/chat_prompt.h"

namespace sordino {
namespace {

constexpr std::string_view kSentence = "I have a question about the following document.";

// What the template writes before a lone user's message.
std::string Opening(const ChatTemplate& chat_template) {
  const Result<RenderedChat> rendered =
      RenderChat(chat_template, {.messages = {{"user", Classify(kSentence)}}});
  if (!rendered.ok()) return {};
  // Only the model's files and the sentence above went into it.
  const std::string text = Declassify(rendered->text, Reveal::kPublishedText);
  const size_t start = text.find(kSentence);
  return start == std::string::npos ? "" : text.substr(0, start);
}

}  // namespace

std::vector<Token> Preamble(const Encoder& encoder,
                            const std::optional<ChatTemplate>& chat_template) {
  const std::string opening = chat_template ? Opening(*chat_template) : "";
  std::vector<Token> tokens = encoder.Encode(ct::View(fmt::format("{}{}\n\n", opening, kSentence)));
  if (opening.empty()) encoder.AddSpecialTokens(tokens);
  return tokens;
}

Token Placeholder(const Encoder& encoder) {
  const std::vector<Token> tokens = encoder.Encode(ct::View("by X"));
  return tokens.empty() ? 0 : tokens.back();
}

}  // namespace sordino
