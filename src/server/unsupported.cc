#include "server/unsupported.h"

#include <initializer_list>

namespace sordino {
namespace {

using json::Value;

template <typename T>
bool IsEmptyOf(const Value& value) {
  return value.As<T>() && value.As<T>()->empty();
}

template <int64_t kNumber>
bool Is(const Value& value) {
  return (value.As<int64_t>() && *value.As<int64_t>() == kNumber) ||
         (value.As<double>() && *value.As<double>() == kNumber);
}

bool IsFalse(const Value& value) { return value.As<bool>() && !*value.As<bool>(); }
bool IsEmpty(const Value& value) {
  return IsEmptyOf<json::Array>(value) || IsEmptyOf<json::Object>(value) ||
         IsEmptyOf<SecretText>(value);
}
bool Never(const Value& /*value*/) { return false; }
bool NeedsNoTool(const Value& value) { return IsWord(value, "none") || IsWord(value, "auto"); }
bool IsTextAlone(const Value& value) {
  const auto* list = value.As<json::Array>();
  return list && list->size() == 1 && IsWord(list->front(), "text");
}

struct Group {
  bool (*is_neutral)(const Value&);
  std::string_view neutral;  // For the error.
  std::initializer_list<std::string_view> names;
};

ApiStatus Refuse(const Fields& fields, std::initializer_list<Group> groups) {
  for (const Group& group : groups) {
    for (const std::string_view name : group.names) {
      if (const Value* value = fields.Find(name); value && !group.is_neutral(*value)) {
        return Unsupported(fields.Path(name),
                           fmt::format("is not supported, unless it is {}", group.neutral));
      }
    }
  }
  return kAccepted;
}

}  // namespace

ApiStatus RefuseUnsupported(const Fields& body) {
  return Refuse(
      body, {{Is<1>, "1", {"length_penalty", "typical_p"}},
             {Is<0>, "0", {"min_tokens", "mirostat"}},
             {IsFalse,
              "false",
              {"store", "with_pieces", "return_token_strs", "use_beam_search",
               "include_stop_str_in_output", "continue_final_message"}},
             {IsEmpty,
              "empty",
              {"functions", "suffix", "stop_token_ids", "bad_words", "documents", "chat_template",
               "grammar", "structured_outputs"}},
             {Never,
              "null",
              {"prompt_logprobs", "prompt_embeds", "truncate_prompt_tokens", "allowed_token_ids",
               "guided_json", "guided_regex", "guided_choice", "guided_grammar", "json_schema",
               "audio", "prediction", "reasoning_effort", "web_search_options"}},
             {NeedsNoTool, R"("none" or "auto")", {"function_call"}},
             {IsTextAlone, R"(["text"])", {"modalities"}}});
}

ApiStatus RefuseUnsupportedInMessage(const Fields& message) {
  return Refuse(message, {{IsEmpty, "empty", {"function_call", "audio"}}});
}

}  // namespace sordino
