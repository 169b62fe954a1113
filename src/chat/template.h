// A model's Jinja chat template, run as transformers runs it, on secret text.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "chat/origin.h"
#include "json/value.h"

namespace sordino {

// Thread-safe, and cheap to copy.
class ChatTemplate {
 public:
  // Such as {"bos_token", "<s>"}.
  using NamedTokens = std::map<std::string, std::string>;

  // A tag, filter, test, function or method that is not supported is refused by name.
  static Result<ChatTemplate> Parse(std::string_view source, const NamedTokens& tokens = {});

  // From a model folder's chat_template.jinja, or else its tokenizer_config.json. Gives nothing if
  // the model has no template, and an error if it has a broken one.
  static Result<std::optional<ChatTemplate>> Load(const std::filesystem::path& folder);

  // `variables` holds messages, add_generation_prompt, tools and so on. Their strings are valid
  // UTF-8, and come from Origin::kUser except where marked. Marks do not overlap. Mark a role as
  // kTemplate once it is checked, since some templates build a control token from it. An error is
  // the request's fault, and holds none of its text.
  //
  // Reveals: the variables' structure and numbers, the length of each string that the template
  // makes, and one bit for each of its conditions on content.
  Result<RenderedChat> Render(const json::Object& variables,
                              std::span<const OriginMark> marks = {}) const;

  // Whether its source has this text, which is how a model's way with tools is told.
  bool Mentions(std::string_view text) const;

 private:
  struct Program;
  explicit ChatTemplate(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
  std::shared_ptr<const Program> tool_program_;  // For requests with tools, if the model has one.
};

}  // namespace sordino
