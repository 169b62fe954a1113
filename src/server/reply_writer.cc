#include "server/reply_writer.h"

#include <array>
#include <utility>

#include "oblivious/compact.h"
#include "server/padded_json.h"
#include "server/random_id.h"

namespace sordino {
namespace {

// In the order of FinishReason.
constexpr std::array<std::string_view, 3> kFinishes = {R"("stop")", R"("length")",
                                                       R"("tool_calls")"};
constexpr std::string_view kNoLogprobs = R"(,"logprobs":null)";

std::string UsageJson(const Usage& usage) {
  return fmt::format(R"({{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{},)"
                     R"("prompt_tokens_details":)"
                     R"({{"cached_tokens":{},"shared_tokens":{},"recomputed_tokens":{}}}}})",
                     usage.prompt_tokens, usage.completion_tokens,
                     usage.prompt_tokens + usage.completion_tokens, usage.cached_tokens,
                     usage.shared_tokens, usage.recomputed_tokens);
}

SecretText Quoted(SecretView text) { return json::Writer().String(text).FinishExact(); }

// vLLM has the prompt's ids inside a text's choice, and beside a chat's.
SecretText PromptIds(const ReplyOptions& options, std::span<const Token> prompt) {
  SecretText member;
  if (options.return_token_ids)
    member << R"(,"prompt_token_ids":)" << json::Writer().Integers(prompt);
  return member;
}

SecretText Event(const ReplyOptions& options, SecretView choice, SecretView more = {},
                 std::string_view usage = "null") {
  SecretText event;
  event << "data: {" << options.head << R"(,"choices":[)" << choice << "]" << more;
  if (options.include_usage) event << R"(,"usage":)" << usage;
  event << "}\n\n";
  return event;
}

}  // namespace

void ReplyWriter::Pieces::Add(const ct::RepairedText& text) {
  bytes << text.bytes;
  for (uint32_t i = 0; i < text.bytes.size(); ++i) {
    is_text.push_back(ct::Less(Secret(i), text.length).Bit<uint8_t>());
  }
}

SecretText ReplyWriter::Pieces::Join() {
  // The body's length shows as much.
  bytes.resize(Declassify(ct::Compact(bytes, is_text), Reveal::kLength));
  return std::move(bytes);
}

ReplyWriter::ReplyWriter(const Detokenizer& detokenizer, const ReplyOptions& options,
                         std::span<const Token> prompt, size_t index)
    : options_(options),
      index_(index),
      prompt_ids_(PromptIds(options, prompt)),
      logprobs_(detokenizer, options) {}

SecretText ReplyWriter::Opening() {
  if (options_.api == Api::kText && prompt_ids_.empty()) return {};
  SecretText members = Message(ct::View(R"("")"), {}, /*with_role=*/true);
  members << kNoLogprobs;
  if (options_.api == Api::kChat) return Event(options_, Choice(members, {}), prompt_ids_);
  return Event(options_, Choice(members << prompt_ids_, {}));
}

SecretText ReplyWriter::Frame(const Step& step, const ReplyPiece& piece) {
  Record(step, piece);
  const auto quoted = [](const ct::RepairedText& text) {
    return text.bytes.empty() ? SecretText() : PaddedString(text);
  };
  SecretText members = Message(quoted(piece.content), quoted(piece.reasoning), /*with_role=*/false);
  return Event(options_, Choice(members << TakeRecorded(), {}));
}

SecretText ReplyWriter::Closing(FinishReason finish) const {
  SecretText members;
  members << (options_.api == Api::kChat ? R"("delta":{})" : R"("text":"")") << kNoLogprobs;
  return Event(options_, Choice(members, finish));
}

void ReplyWriter::Add(const Step& step, const ReplyPiece& piece) {
  Record(step, piece);
  content_.Add(piece.content);
  reasoning_.Add(piece.reasoning);
}

SecretText ReplyWriter::Whole(FinishReason finish) {
  const SecretText content = content_.Join();
  const SecretText reasoning = reasoning_.Join();
  SecretText value;
  if (content.empty() && call_count_ > 0) {
    value << "null";
  } else {
    value = Quoted(content);
  }
  SecretText members =
      Message(value, reasoning.empty() ? reasoning : Quoted(reasoning), /*with_role=*/true);
  members << TakeRecorded();
  if (options_.api == Api::kText) members << prompt_ids_;
  return Choice(members, finish);
}

void ReplyWriter::Record(const Step& step, const ReplyPiece& piece) {
  if (options_.logprobs) logprobs_.Add(step, piece.offset);
  if (options_.return_token_ids && !piece.is_echo) ids_.push_back(step.chosen.token);
  for (const auto& [name, arguments] : piece.calls) {
    NextElement(calls_) << (options_.stream ? fmt::format(R"({{"index":{},)", call_count_) : "{");
    // Mistral's template takes only ids of nine letters and digits.
    calls_ << R"("id":")"
           << (options_.dialect.has_short_ids ? RandomId(9) : "call_" + RandomId(24));
    calls_ << R"(","type":"function","function":{"name":)" << Quoted(name);
    calls_ << R"(,"arguments":)" << Quoted(arguments) << "}}";
    ++call_count_;
  }
}

SecretText ReplyWriter::TakeRecorded() {
  SecretText members;
  if (options_.logprobs) {
    members << R"(,"logprobs":)" << logprobs_.Take();
  } else {
    members << kNoLogprobs;
  }
  if (options_.return_token_ids) members << R"(,"token_ids":)" << json::Writer().Integers(ids_);
  ids_.clear();
  return members;
}

SecretText ReplyWriter::Message(SecretView content, SecretView reasoning, bool with_role) {
  SecretText member;
  if (options_.api == Api::kText) return member << R"("text":)" << content;
  SecretText list;
  if (with_role) list << R"("role":"assistant")";
  if (!content.empty()) NextElement(list) << R"("content":)" << content;
  if (!reasoning.empty()) NextElement(list) << R"("reasoning_content":)" << reasoning;
  if (!calls_.empty()) NextElement(list) << R"("tool_calls":[)" << std::exchange(calls_, {}) << "]";
  return member << (options_.stream ? R"("delta":{)" : R"("message":{)") << list << "}";
}

SecretText ReplyWriter::Choice(SecretView members, std::optional<FinishReason> finish) const {
  SecretText json;
  json << fmt::format(R"({{"index":{},)", index_) << members << R"(,"finish_reason":)"
       << (finish ? kFinishes[static_cast<size_t>(*finish)] : "null") << "}";
  return json;
}

SecretText WholeReply(const ReplyOptions& options, std::span<const SecretText> choices,
                      std::span<const Token> prompt, const Usage& usage) {
  SecretText body;
  body << "{" << options.head << R"(,"choices":[)";
  for (const SecretText& choice : choices) body << (&choice == choices.data() ? "" : ",") << choice;
  body << "]";
  if (options.api == Api::kChat) body << PromptIds(options, prompt);
  body << R"(,"usage":)" << UsageJson(usage) << "}";
  return body;
}

SecretText StreamEnd(const ReplyOptions& options, const Usage& usage) {
  SecretText events;
  if (options.include_usage) events << Event(options, {}, {}, UsageJson(usage));
  events << "data: [DONE]\n\n";
  return events;
}

}  // namespace sordino
