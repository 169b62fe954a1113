#include "server/reply_writer.h"

#include <fmt/ranges.h>
#include <sodium.h>

#include <array>
#include <ctime>

#include "oblivious/compact.h"
#include "server/padded_json.h"
#include "server/quote.h"

namespace sordino {
namespace {

std::string Head(const ReplyOptions& options) {
  Check(sodium_init() >= 0);
  std::array<uint8_t, 16> id;
  randombytes_buf(id.data(), id.size());
  const bool is_chat = options.api == Api::kChat;
  const char* chat_object = options.stream ? "chat.completion.chunk" : "chat.completion";
  return fmt::format(R"("id":"{}-{:02x}","object":"{}","created":{},"model":{})",
                     is_chat ? "chatcmpl" : "cmpl", fmt::join(id, ""),
                     is_chat ? chat_object : "text_completion", std::time(nullptr),
                     QuoteJson(options.model));
}

std::string UsageJson(const Usage& usage) {
  return fmt::format(R"({{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{},)"
                     R"("prompt_tokens_details":)"
                     R"({{"cached_tokens":{},"shared_tokens":{},"recomputed_tokens":{}}}}})",
                     usage.prompt_tokens, usage.completion_tokens,
                     usage.prompt_tokens + usage.completion_tokens, usage.cached_tokens,
                     usage.shared_tokens, usage.recomputed_tokens);
}

constexpr std::string_view kNoLogprobs = R"(,"logprobs":null)";

}  // namespace

ReplyWriter::ReplyWriter(const Detokenizer& detokenizer, const ReplyOptions& options,
                         std::span<const Token> prompt)
    : options_(options), head_(Head(options)), logprobs_(detokenizer, options) {
  if (options.return_token_ids) {
    prompt_ids_ << R"(,"prompt_token_ids":)" << json::Writer().Integers(prompt);
  }
}

SecretText ReplyWriter::Opening() const {
  if (options_.api == Api::kText && prompt_ids_.empty()) return {};
  SecretText members = Content(ct::View(R"("")"), /*with_role=*/true);
  return Event(Choices(members << kNoLogprobs, std::nullopt, /*with_prompt=*/true));
}

SecretText ReplyWriter::Frame(const Step& step, const ReplyPiece& piece) {
  Record(step, piece);
  SecretText members = Content(PaddedString(piece.text), /*with_role=*/false);
  return Event(Choices(members << TakeRecorded(), std::nullopt, /*with_prompt=*/false));
}

SecretText ReplyWriter::Closing(FinishReason finish, const Usage& usage) const {
  SecretText members;
  members << (options_.api == Api::kChat ? R"("delta":{})" : R"("text":"")") << kNoLogprobs;
  SecretText events = Event(Choices(members, finish, /*with_prompt=*/false));
  if (options_.include_usage) events << Event(ct::View(R"(,"choices":[])"), UsageJson(usage));
  events << "data: [DONE]\n\n";
  return events;
}

void ReplyWriter::Add(const Step& step, const ReplyPiece& piece) {
  Record(step, piece);
  text_ << piece.text.bytes;
  for (uint32_t i = 0; i < piece.text.bytes.size(); ++i) {
    is_text_.push_back(ct::Less(Secret(i), piece.text.length).Bit<uint8_t>());
  }
}

SecretText ReplyWriter::Whole(FinishReason finish, const Usage& usage) {
  // The body's length shows as much.
  text_.resize(Declassify(ct::Compact(text_, is_text_), Reveal::kLength));
  SecretText members = Content(json::Writer().String(text_).FinishExact(), /*with_role=*/true);
  SecretText body;
  body << "{" << head_ << Choices(members << TakeRecorded(), finish, /*with_prompt=*/true);
  body << R"(,"usage":)" << UsageJson(usage) << "}";
  return body;
}

void ReplyWriter::Record(const Step& step, const ReplyPiece& piece) {
  if (options_.logprobs) logprobs_.Add(step, piece.offset);
  if (options_.return_token_ids) ids_.push_back(step.chosen.token);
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

SecretText ReplyWriter::Content(SecretView string, bool with_role) const {
  SecretText member;
  if (options_.api == Api::kText) {
    member << R"("text":)" << string;
  } else {
    member << (options_.stream ? R"("delta":{)" : R"("message":{)");
    member << (with_role ? R"("role":"assistant",)" : "") << R"("content":)" << string << "}";
  }
  return member;
}

SecretText ReplyWriter::Choices(SecretView members, std::optional<FinishReason> finish,
                                bool with_prompt) const {
  SecretText json;
  json << R"(,"choices":[{"index":0,)" << members << R"(,"finish_reason":)"
       << (finish ? fmt::format(R"("{}")", FinishReasonName(*finish)) : "null");
  // vLLM has the prompt's ids inside a text's choice, and beside a chat's.
  const SecretView prompt = with_prompt ? SecretView(prompt_ids_) : SecretView();
  if (options_.api == Api::kText) {
    json << prompt << "}]";
  } else {
    json << "}]" << prompt;
  }
  return json;
}

SecretText ReplyWriter::Event(SecretView choices, std::string_view usage) const {
  SecretText event;
  event << "data: {" << head_ << choices;
  if (options_.include_usage) event << R"(,"usage":)" << usage;
  event << "}\n\n";
  return event;
}

}  // namespace sordino
