#include "server/completion_request.h"

#include <algorithm>

#include "base/numbers.h"
#include "engine/steering.h"
#include "server/limits.h"
#include "server/passages.h"
#include "server/prompt.h"
#include "server/request_options.h"
#include "server/tools.h"
#include "server/unsupported.h"

namespace sordino {
namespace {

// In bytes of prose.
size_t SizeOf(const json::Value& prompt) {
  if (const auto* ids = prompt.As<json::Tokens>()) return 4 * ids->size();
  return prompt.As<SecretText>() ? prompt.As<SecretText>()->size() : SIZE_MAX;
}

class RequestReader {
 public:
  RequestReader(const Fields& body, Api api, const Caller& caller, const ServedModel& model)
      : body_(body), api_(api), caller_(caller), model_(model) {}

  ApiResult<CompletionRequest> Read() && {
    ReplyOptions& reply = asked_.reply;
    SORDINO_ASSIGN(reply, ReadReplyOptions(body_, api_, model_));
    SORDINO_TRY(RefuseUnsupported(body_));
    SORDINO_ASSIGN(request_, ReadRequestOptions(body_, api_, caller_, model_));
    reply.logprobs = request_.top_logprobs.has_value();
    request_.scores_prompt = reply.echo && reply.logprobs;
    if (request_.scores_prompt) request_.cache_mode = CacheMode::kOff;
    SORDINO_TRY(ReadLimit());
    SORDINO_ASSIGN(const Tools tools, ReadTools(body_));
    SORDINO_ASSIGN(schema_, ReadSchema(body_, tools, caller_.may_use_grammars));
    SORDINO_TRY(api_ == Api::kChat ? ReadMessages(tools) : ReadPrompts(tools));
    if (schema_)
      SORDINO_TRY(CompileSchema(tools.required.empty() ? "response_format" : "tool_choice"));
    return std::move(asked_);
  }

 private:
  const char* prompt_name() const { return api_ == Api::kChat ? "messages" : "prompt"; }

  ApiStatus ReadLimit() {
    const char* name = body_.Find("max_completion_tokens") ? "max_completion_tokens" : "max_tokens";
    SORDINO_ASSIGN(limit_, body_.Integer(name, asked_.reply.echo ? 0 : 1, INT32_MAX));
    asked_.reply.is_only_echo = limit_ == 0;
    if (limit_ == 0) limit_ = 1;
    return kAccepted;
  }

  ApiStatus ReadMessages(const Tools& tools) {
    SORDINO_ASSIGN(Prompt prompt, ReadChatPrompt(body_, tools, Terms(true)));
    const CallStyle style = CallStyleOf(*model_.chat_template);
    asked_.reply.dialect = {prompt.reasoning, tools.offered ? style : CallStyle::kNone,
                            tools.is_one_call, style == CallStyle::kListed};
    if (!tools.required.empty()) asked_.reply.dialect.calls = CallStyle::kBare;
    return Add(std::move(prompt));
  }

  ApiStatus ReadPrompts(const Tools& tools) {
    if (tools.offered) return Unsupported("tools", "needs 'messages'");
    SORDINO_ASSIGN(const std::span<const json::Value> prompts, PromptsOf(body_));
    if (prompts.size() * asked_.reply.choices > kMaxChoices) {
      return BadField("prompt",
                      fmt::format("and 'n' must not come to over {} choices", kMaxChoices));
    }
    SORDINO_ASSIGN(const bool adds_tokens, body_.Bool("add_special_tokens", true));
    if (prompts.size() > 1) {
      // The likeliest to be refused goes first, so that a refusal comes soon.
      SORDINO_ASSIGN(
          const Prompt longest,
          ReadRawPrompt(*std::ranges::max_element(prompts, {}, SizeOf), adds_tokens, Terms(false)));
      if (!Fits(longest.tokens.size())) return Overflow(is_cut_short_, longest.tokens.size());
    }
    for (const json::Value& value : prompts) {
      SORDINO_ASSIGN(Prompt prompt, ReadRawPrompt(value, adds_tokens, Terms(prompts.size() == 1)));
      SORDINO_TRY(Add(std::move(prompt)));
    }
    return kAccepted;
  }

  PromptTerms Terms(bool is_alone) {
    // Earlier chunks prefill while later ones are tokenized, where that cannot cost a hit.
    const bool overlaps =
        is_alone && !schema_ && !request_.scores_prompt && !Steering::IsNeeded(request_);
    return {model_, share(),
            [this](size_t bytes, size_t messages) { return CouldFit(bytes, messages); },
            [this, overlaps](std::span<const Token> start) {
              is_cut_short_ = !Fits(start.size());
              if (overlaps && !is_cut_short_) Begin(start);
              return !is_cut_short_;
            }};
  }

  Share share() const {
    return request_.cache_mode == CacheMode::kAuto ? caller_.share : Share::kNone;
  }
  bool Fits(size_t tokens) const {
    return tokens + limit_.value_or(1) <= model_.engine.max_context();
  }

  ApiError Overflow(bool is_bound, size_t tokens) const {
    return ContextOverflow(api_, model_.engine.max_context(),
                           fmt::format("{}{}", is_bound ? "at least " : "", tokens), limit_);
  }

  ApiStatus CouldFit(size_t bytes, size_t messages) const {
    const size_t fewest = std::max(DivideUp(bytes, model_.detokenizer.max_token_bytes()), messages);
    if (fewest > model_.engine.max_context()) return Overflow(true, fewest);
    return kAccepted;
  }

  void Begin(std::span<const Token> start) {
    Request partial = request_;
    partial.prompt.assign(start.begin(), start.end());
    partial.is_partial = true;
    if (asked_.begun) {
      model_.engine.Extend(*asked_.begun, std::move(partial));
    } else if (!start.empty() && (request_.cache_mode != CacheMode::kAuto ||
                                  !model_.engine.HasDocuments(request_.tenant))) {
      asked_.begun = model_.engine.Submit(std::move(partial));
    }
  }

  ApiStatus Add(Prompt prompt) {
    const size_t tokens = prompt.tokens.size();
    if (tokens == 0) return BadField(prompt_name(), "must come to one token or more");
    if (!Fits(tokens)) return Overflow(is_cut_short_, tokens);
    Request& request = asked_.prompts.emplace_back(request_);
    request.max_tokens =
        limit_ ? static_cast<size_t>(*limit_) : model_.engine.max_context() - tokens;

    // A whole reply is held in memory, padded.
    const ReplyOptions& reply = asked_.reply;
    const size_t steps = (reply.echo ? tokens : 0) + request.max_tokens;
    entries_ += reply.choices * steps * (request.top_logprobs ? *request.top_logprobs + 2 : 0);
    if ((reply.choices > 1 || asked_.prompts.size() > 1) && !reply.stream &&
        entries_ > kMaxLogprobs) {
      return BadField(
          "logprobs",
          fmt::format("could come to over {} in this batch; stream it, or lower 'max_tokens'",
                      kMaxLogprobs));
    }
    request.passages = FindPassages(prompt, share(), model_);
    request.prompt = std::move(prompt.tokens);
    return kAccepted;
  }

  ApiStatus CompileSchema(const char* param) {
    Reasoning& reasoning = asked_.reply.dialect.reasoning;
    std::optional<Thinking> thinking;
    if (reasoning != Reasoning::kNever) {
      const std::vector<Token> marks =
          model_.encoder.Encode(ct::View(fmt::format("{}{}", kThinkOpen, kThinkClose)));
      // They are the model's own words.
      const auto id = [&](size_t i) { return Declassify(marks[i], Reveal::kGrammar); };
      if (marks.size() == 2) thinking = {id(0), id(1), reasoning == Reasoning::kHasBegun};
    }
    if (!thinking) reasoning = Reasoning::kNever;
    Result<Grammars::MakeConstraint> compiled = model_.grammars->Compile(*schema_, thinking);
    if (!compiled.ok()) return BadField(param, "cannot be used: " + compiled.error().message);
    asked_.make_constraint = *std::move(compiled);
    return kAccepted;
  }

  const Fields& body_;
  Api api_;
  const Caller& caller_;
  const ServedModel& model_;
  CompletionRequest asked_;
  Request request_;  // What all the prompts have in common.
  std::optional<int64_t> limit_;
  std::optional<std::string> schema_;
  bool is_cut_short_ = false;
  size_t entries_ = 0;
};

}  // namespace

ApiError ContextOverflow(Api api, size_t context, std::string_view prompt_tokens,
                         std::optional<int64_t> max_tokens) {
  return {400,
          fmt::format("this model's maximum context length is {} tokens, but the prompt has {} and "
                      "the reply {}",
                      context, prompt_tokens,
                      max_tokens ? fmt::format("may have {}", *max_tokens) : "needs at least 1"),
          "context_length_exceeded", api == Api::kChat ? "messages" : "prompt"};
}

ApiResult<CompletionRequest> ReadCompletionRequest(const Fields& body, Api api,
                                                   const Caller& caller, const ServedModel& model) {
  return RequestReader(body, api, caller, model).Read();
}

}  // namespace sordino
