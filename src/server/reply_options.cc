#include "server/reply_options.h"

#include <ctime>

#include "server/limits.h"
#include "server/quote.h"
#include "server/random_id.h"

namespace sordino {
namespace {

ApiResult<std::vector<SecretText>> ReadStops(const Fields& body) {
  std::vector<SecretText> stops;
  const json::Value* value = body.Find("stop");
  if (!value) return stops;
  const auto* list = value->As<json::Array>();
  const std::span<const json::Value> given = list ? std::span(*list) : std::span(value, 1);
  for (const json::Value& stop : given) {
    const auto* text = stop.As<SecretText>();
    if (!text || text->size() > kMaxStopBytes || given.size() > kMaxStops) {
      return BadField("stop", fmt::format("must be up to {} strings, each of up to {} bytes",
                                          kMaxStops, kMaxStopBytes));
    }
    if (!text->empty()) stops.push_back(*text);
  }
  return stops;
}

}  // namespace

ApiResult<ReplyOptions> ReadReplyOptions(const Fields& body, Api api, const ServedModel& model) {
  ReplyOptions reply;
  reply.api = api;
  SORDINO_ASSIGN(const std::string name, ReadModelName(body, model));
  SORDINO_ASSIGN(reply.stops, ReadStops(body));
  SORDINO_ASSIGN(const bool skips, body.Bool("skip_special_tokens", true));
  reply.special_tokens = skips ? SpecialTokens::kSkip : SpecialTokens::kKeep;
  SORDINO_ASSIGN(reply.stream, body.Bool("stream", false));
  SORDINO_ASSIGN(const Fields stream_options, body.Object("stream_options"));
  SORDINO_ASSIGN(reply.include_usage, stream_options.Bool("include_usage", false));
  SORDINO_ASSIGN(reply.return_token_ids, body.Bool("return_token_ids", false));
  SORDINO_ASSIGN(reply.return_tokens_as_token_ids, body.Bool("return_tokens_as_token_ids", false));
  SORDINO_ASSIGN(reply.echo, body.Bool("echo", false));
  if (reply.echo && api == Api::kChat)
    return Unsupported("echo", "is not supported with 'messages'");
  SORDINO_ASSIGN(const std::optional<int64_t> choices, body.Integer("n", 1, kMaxChoices));
  reply.choices = choices.value_or(1);
  SORDINO_ASSIGN(const std::optional<int64_t> best_of, body.Integer("best_of", 1, INT32_MAX));
  if (best_of > 1 && best_of != choices)
    return Unsupported("best_of", "is not supported, unless it equals 'n'");

  const char* chat_object = reply.stream ? "chat.completion.chunk" : "chat.completion";
  reply.head = fmt::format(R"("id":"{}-{}","object":"{}","created":{},"model":{})",
                           api == Api::kChat ? "chatcmpl" : "cmpl", RandomId(26),
                           api == Api::kChat ? chat_object : "text_completion", std::time(nullptr),
                           QuoteJson(name));
  return reply;
}

ApiResult<std::string> ReadModelName(const Fields& body, const ServedModel& model) {
  SORDINO_ASSIGN(const SecretText* given, body.Text("model"));
  if (!given) return model.names.front();
  for (const std::string& name : model.names) {
    if (IsWord(*body.Find("model"), name)) return name;
  }
  return UnknownModel();
}

ApiError UnknownModel() {
  return {404, "there is no such model; /v1/models lists the names", "model_not_found", "model"};
}

}  // namespace sordino
