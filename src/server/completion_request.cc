#include "server/completion_request.h"

#include <algorithm>
#include <array>

#include "base/numbers.h"
#include "server/limits.h"
#include "server/passages.h"
#include "server/prompt.h"
#include "server/unsupported.h"

namespace sordino {
namespace {

// In the order of CacheMode.
constexpr std::array<std::string_view, 3> kCacheModes = {"auto", "exact", "off"};

ApiResult<Sampling> ReadSampling(const Fields& body, Sampling sampling) {
  SORDINO_ASSIGN(sampling.temperature, body.Number("temperature", 0, 2, sampling.temperature));
  SORDINO_ASSIGN(sampling.top_p, body.Number("top_p", 0, 1, sampling.top_p));
  SORDINO_ASSIGN(sampling.min_p, body.Number("min_p", 0, 1, sampling.min_p));
  // Clients of vLLM and llama.cpp send -1 for none, in both of these.
  SORDINO_ASSIGN(const auto top_k, body.Integer("top_k", -1, INT32_MAX));
  if (top_k) sampling.top_k = static_cast<uint32_t>(std::max<int64_t>(*top_k, 0));
  SORDINO_ASSIGN(const auto seed, body.Integer("seed", INT64_MIN, INT64_MAX));
  if (seed && *seed != -1) sampling.seed = static_cast<uint64_t>(*seed);

  // Either leaves only the likeliest token, and logits over a tiny temperature would overflow.
  constexpr float kColdest = 1e-5F;
  if (sampling.temperature < kColdest || sampling.top_p == 0) sampling.temperature = 0;
  return sampling;
}

ApiResult<std::optional<size_t>> ReadTopLogprobs(const Fields& body, Api api) {
  SORDINO_ASSIGN(const std::optional<int64_t> count,
                 body.Integer(api == Api::kChat ? "top_logprobs" : "logprobs", 0, kMaxTopLogprobs));
  if (api == Api::kText) {
    if (body.Find("top_logprobs")) return Unsupported("top_logprobs", "is named 'logprobs' here");
    return count;
  }
  SORDINO_ASSIGN(const bool is_wanted, body.Bool("logprobs", false));
  if (is_wanted) return count.value_or(0);
  if (count > 0) return BadField("top_logprobs", "needs 'logprobs' to be true");
  return std::nullopt;
}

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

ApiResult<ReplyOptions> ReadReplyOptions(const Fields& body, const ServedModel& model) {
  ReplyOptions reply;
  SORDINO_ASSIGN(reply.model, ReadModelName(body, model));
  SORDINO_ASSIGN(reply.stops, ReadStops(body));
  SORDINO_ASSIGN(const bool skips, body.Bool("skip_special_tokens", true));
  reply.special_tokens = skips ? SpecialTokens::kSkip : SpecialTokens::kKeep;
  SORDINO_ASSIGN(reply.stream, body.Bool("stream", false));
  SORDINO_ASSIGN(const Fields stream_options, body.Object("stream_options"));
  SORDINO_ASSIGN(reply.include_usage, stream_options.Bool("include_usage", false));
  SORDINO_ASSIGN(reply.return_token_ids, body.Bool("return_token_ids", false));
  SORDINO_ASSIGN(reply.return_tokens_as_token_ids, body.Bool("return_tokens_as_token_ids", false));
  return reply;
}

// Sets the prompt with its passages, and max_tokens, which shares the context with it.
ApiStatus ReadPromptAndLength(const Fields& body, Api api, Share share, const ServedModel& model,
                              Request& request, std::unique_ptr<Generation>& begun) {
  const char* prompt_name = api == Api::kChat ? "messages" : "prompt";
  const char* limit_name =
      body.Find("max_completion_tokens") ? "max_completion_tokens" : "max_tokens";
  SORDINO_ASSIGN(const std::optional<int64_t> limit, body.Integer(limit_name, 1, INT32_MAX));

  const size_t context = model.engine.max_context();
  const auto overflow = [&](std::string_view bound, size_t prompt_tokens) {
    return ApiError{400,
                    fmt::format("this model's maximum context length is {} tokens, but the prompt "
                                "has {}{} and the reply {}",
                                context, bound, prompt_tokens,
                                limit ? fmt::format("may have {}", *limit) : "needs at least 1"),
                    "context_length_exceeded", prompt_name};
  };
  const SizeCheck could_fit = [&](size_t bytes, size_t messages) -> ApiStatus {
    const size_t fewest = std::max(DivideUp(bytes, model.detokenizer.max_token_bytes()), messages);
    if (fewest > context) return overflow("at least ", fewest);
    return kAccepted;
  };
  // Earlier chunks prefill while later ones are tokenized, where that cannot cost a hit.
  const bool overlaps =
      request.cache_mode != CacheMode::kAuto || !model.engine.HasDocuments(request.tenant);
  bool is_cut_short = false;
  const OnStart on_start = [&](std::span<const Token> start) {
    is_cut_short = start.size() + limit.value_or(1) > context;
    if (is_cut_short || !overlaps || start.empty()) return !is_cut_short;
    Request partial = request;
    partial.prompt.assign(start.begin(), start.end());
    partial.is_partial = true;
    if (begun) {
      model.engine.Extend(*begun, std::move(partial));
    } else {
      begun = model.engine.Submit(std::move(partial));
    }
    return true;
  };
  const auto read = api == Api::kChat ? ReadChatPrompt : ReadRawPrompt;
  SORDINO_ASSIGN(Prompt prompt, read(body, share, model, could_fit, on_start));

  const size_t prompt_tokens = prompt.tokens.size();
  if (prompt_tokens == 0) return BadField(prompt_name, "must come to one token or more");
  if (prompt_tokens + limit.value_or(1) > context)
    return overflow(is_cut_short ? "at least " : "", prompt_tokens);
  request.max_tokens = limit ? static_cast<size_t>(*limit) : context - prompt_tokens;
  request.passages = FindPassages(prompt, share, model);
  request.prompt = std::move(prompt.tokens);
  return kAccepted;
}

}  // namespace

ApiResult<CompletionRequest> ReadCompletionRequest(const Fields& body, Api api,
                                                   const Caller& caller, const ServedModel& model) {
  SORDINO_ASSIGN(ReplyOptions reply, ReadReplyOptions(body, model));
  SORDINO_TRY(RefuseUnsupported(body));

  Share share = caller.share;
  Request request{.tenant = caller.tenant, .party = caller.party};
  SORDINO_ASSIGN(request.sampling, ReadSampling(body, model.default_sampling));
  SORDINO_ASSIGN(request.top_logprobs, ReadTopLogprobs(body, api));
  SORDINO_ASSIGN(request.ignore_eos, body.Bool("ignore_eos", false));
  SORDINO_ASSIGN(const std::optional<size_t> mode, body.Choice("cache_mode", kCacheModes));
  if (mode) request.cache_mode = static_cast<CacheMode>(*mode);
  if (request.cache_mode != CacheMode::kAuto) {
    share = Share::kNone;
  } else if (share == Share::kNone) {
    request.cache_mode = CacheMode::kExact;
  }
  SORDINO_ASSIGN(const SecretText* salt, body.Text("cache_salt"));
  if (salt) request.cache_salt = *salt;
  std::unique_ptr<Generation> begun;
  SORDINO_TRY(ReadPromptAndLength(body, api, share, model, request, begun));

  reply.api = api;
  reply.logprobs = request.top_logprobs.has_value();
  return CompletionRequest{std::move(request), std::move(begun), std::move(reply)};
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
