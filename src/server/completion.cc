#include "server/completion.h"

#include <chrono>
#include <list>
#include <memory>
#include <utility>

#include "server/reply_writer.h"

namespace sordino {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// How often a request that waits for the engine looks for its client, and at its other choices.
constexpr milliseconds kPollInterval{50};
constexpr milliseconds kChoicesPollInterval{5};
constexpr size_t kChoicesAtOnce = 32;

class Completion {
 public:
  Completion(CompletionRequest asked, Clock::time_point arrival, HttpRequest& http,
             std::shared_ptr<const Caller> caller, const ServedModel& model, Metrics& metrics)
      : caller_(std::move(caller)),
        asked_(std::move(asked)),
        http_(http),
        engine_(model.engine),
        detokenizer_(model.detokenizer),
        metrics_(metrics),
        arrival_(arrival),
        whole_choices_(asked_.prompts.size() * options_.choices) {
    StartChoices();
  }

  ~Completion() {
    for (const Choice& choice : running_) {
      if (choice.generation) metrics_.CountFinish("abort", choice.usage, Clock::now() - arrival_);
    }
    http_.Note("prompt_tokens", usage_.prompt_tokens);
    http_.Note("cached_tokens", usage_.cached_tokens);
    http_.Note("completion_tokens", usage_.completion_tokens);
  }

  ApiResult<HttpResponse> Whole() {
    SORDINO_TRY(Run());
    return HttpResponse{
        .body = ForClient(WholeReply(options_, whole_choices_, asked_.prompts[0].prompt, usage_))};
  }

  // Returns the last events, which are sent once the request no longer counts as running.
  std::string Stream(const SendFunction& send) {
    send_ = send;
    const ApiStatus status = Run();
    if (status.ok()) return ForClient(StreamEnd(options_, usage_));
    http_.Note("error", status.error().code);
    return "data: " + ToJson(status.error()) + "\n\n";
  }

 private:
  struct Choice {
    size_t index;
    std::span<const Token> prompt;
    ReplyText text;
    ReplyWriter writer;
    std::unique_ptr<Generation> generation;
    Usage usage = {};
    Clock::time_point last_token = {};
  };

  void StartChoices() {
    for (; started_ < whole_choices_.size() && running_.size() < kChoicesAtOnce; ++started_) {
      const Request& given = asked_.prompts[started_ / options_.choices];
      const size_t copy = started_ % options_.choices;
      Request request = given;
      if (caller_->is_forgotten()) request.cache_mode = CacheMode::kOff;
      if (request.sampling.seed) *request.sampling.seed += copy;
      if (asked_.make_constraint) request.constraint = asked_.make_constraint();
      if (copy == 0) caller_->charge(request.prompt.size());
      std::unique_ptr<Generation> generation = std::move(asked_.begun);
      if (generation) {
        engine_.Extend(*generation, std::move(request));
      } else {
        generation = engine_.Submit(std::move(request));
      }
      running_.push_back({started_,
                          given.prompt,
                          {detokenizer_, options_},
                          {detokenizer_, options_, given.prompt, started_},
                          std::move(generation)});
    }
  }

  ApiStatus Run() {
    for (bool was_idle = true; !running_.empty(); StartChoices()) {
      if (http_.ClientIsGone()) return ClientGone();
      if (caller_->is_revoked()) return ApiError{401, "the key was revoked", "invalid_api_key"};
      const bool is_alone = running_.size() == 1;
      milliseconds patience = is_alone   ? kPollInterval
                              : was_idle ? kChoicesPollInterval
                                         : milliseconds();
      was_idle = true;
      for (auto choice = running_.begin(); choice != running_.end();) {
        const std::optional<Step> step = choice->generation->Next(std::exchange(patience, {}));
        if (step) SORDINO_TRY(Take(*step, *choice));
        was_idle &= !step;
        choice = choice->generation ? std::next(choice) : running_.erase(choice);
      }
    }
    return kAccepted;
  }

  ApiStatus Take(const Step& step, Choice& choice) {
    if (step.finish == Finish::kShutdown) return ShuttingDown();
    if (choice.usage.prompt_tokens == 0) {
      SORDINO_TRY(Open(step, choice));
    } else {
      metrics_.CountLaterToken(Clock::now() - choice.last_token);
    }
    if (options_.is_only_echo) return Close(FinishReason::kLength, choice);
    choice.last_token = Clock::now();
    ++choice.usage.completion_tokens;
    ++usage_.completion_tokens;
    caller_->charge(1);
    const ReplyPiece piece = choice.text.Add(step);
    SORDINO_TRY(Write(step, piece, choice));
    return piece.finish ? Close(*piece.finish, choice) : kAccepted;
  }

  // Not before the first step, since clients take the first event for the first token.
  ApiStatus Open(const Step& first, Choice& choice) {
    choice.usage = PromptUsage(*choice.generation);
    metrics_.CountFirstToken(choice.usage, Clock::now() - arrival_);
    if (choice.index % options_.choices == 0) usage_.AddPrompt(choice.usage);
    if (options_.stream) SORDINO_TRY(Send(choice.writer.Opening()));
    for (size_t i = 0; options_.echo && i < choice.prompt.size(); ++i) {
      Step step{{choice.prompt[i], 0.0F}, {}, {}};
      if (i > 0 && options_.logprobs)
        step = {first.prompt[i - 1].chosen, first.prompt[i - 1].top, {}};
      SORDINO_TRY(Write(step, choice.text.Echo(step.chosen.token), choice));
    }
    return kAccepted;
  }

  ApiStatus Write(const Step& step, const ReplyPiece& piece, Choice& choice) {
    if (options_.stream) return Send(choice.writer.Frame(step, piece));
    choice.writer.Add(step, piece);
    return kAccepted;
  }

  ApiStatus Close(FinishReason finish, Choice& choice) {
    // After a stop string the engine would otherwise go on while the response is written.
    choice.generation.reset();
    metrics_.CountFinish(finish == FinishReason::kLength ? "length" : "stop", choice.usage,
                         Clock::now() - arrival_);
    if (options_.stream) return Send(choice.writer.Closing(finish));
    whole_choices_[choice.index] = choice.writer.Whole(finish);
    return kAccepted;
  }

  ApiStatus Send(SecretView events) {
    if (events.empty() || send_(ForClient(events))) return kAccepted;
    return ClientGone();
  }

  std::shared_ptr<const Caller> caller_;  // First, so that the engine's work ends before its turn.
  CompletionRequest asked_;
  const ReplyOptions& options_ = asked_.reply;
  HttpRequest& http_;
  Engine& engine_;
  const Detokenizer& detokenizer_;
  Metrics& metrics_;
  Clock::time_point arrival_;
  SendFunction send_;
  std::vector<SecretText> whole_choices_;
  std::list<Choice> running_;
  size_t started_ = 0;
  Usage usage_;
};

ApiResult<CompletionRequest> ReadRequest(HttpRequest& http, Api api, const Caller& caller,
                                         const ServedModel& model) {
  const size_t context = model.engine.max_context();
  const ApiError overflow =
      ContextOverflow(api, context, fmt::format("at least {}", context + 1), {});
  SORDINO_ASSIGN(const json::Value body,
                 ReadJsonBody(http, context * model.detokenizer.max_token_bytes(), overflow));
  return ReadCompletionRequest(Fields(body), api, caller, model);
}

}  // namespace

ApiResult<HttpResponse> Complete(HttpRequest& http, Api api, std::shared_ptr<const Caller> caller,
                                 const ServedModel& model, Metrics& metrics) {
  const Clock::time_point arrival = Clock::now();
  SORDINO_ASSIGN(CompletionRequest asked, ReadRequest(http, api, *caller, model));
  const bool is_streamed = asked.reply.stream;
  auto completion = std::make_shared<Completion>(std::move(asked), arrival, http, std::move(caller),
                                                 model, metrics);
  if (!is_streamed) return completion->Whole();
  // The second header keeps nginx from holding events back.
  return HttpResponse{.content_type = "text/event-stream",
                      .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}},
                      .stream = [completion](const SendFunction& send) mutable {
                        const std::string end = std::exchange(completion, {})->Stream(send);
                        send(end);
                      }};
}

}  // namespace sordino
