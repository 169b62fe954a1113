#include "server/completion.h"

#include <chrono>
#include <memory>
#include <utility>

#include "server/reply_writer.h"

namespace sordino {
namespace {

using Clock = std::chrono::steady_clock;

// How often a request that waits for the engine looks for its client.
constexpr std::chrono::milliseconds kPollInterval{50};

ApiError ClientGone() { return {499, "the client closed the connection", "client_gone"}; }

class Completion {
 public:
  Completion(CompletionRequest asked, Clock::time_point arrival, HttpRequest& http,
             const ServedModel& model, Metrics& metrics)
      : options_(std::move(asked.reply)),
        http_(http),
        metrics_(metrics),
        arrival_(arrival),
        text_(model.detokenizer, options_),
        writer_(model.detokenizer, options_, asked.request.prompt),
        generation_(std::move(asked.begun)) {
    if (generation_) {
      model.engine.Extend(*generation_, std::move(asked.request));
    } else {
      generation_ = model.engine.Submit(std::move(asked.request));
    }
  }

  ~Completion() {
    if (generation_) End("abort");
  }

  ApiResult<HttpResponse> Whole() {
    do {
      SORDINO_TRY(Advance());
      writer_.Add(step_, piece_);
    } while (!piece_.finish);
    return HttpResponse{.body = ForClient(writer_.Whole(*piece_.finish, usage_))};
  }

  void Stream(const SendFunction& send) {
    if (const ApiStatus status = SendEvents(send); !status.ok()) {
      http_.Note("error=" + status.error().code);
      send("data: " + ToJson(status.error()) + "\n\n");
    }
  }

 private:
  ApiStatus SendEvents(const SendFunction& send) {
    const auto sent = [&](SecretView events) { return events.empty() || send(ForClient(events)); };
    do {
      SORDINO_TRY(Advance());
      // Not sooner, since clients take the first event for the first token.
      if (usage_.completion_tokens == 1 && !sent(writer_.Opening())) return ClientGone();
      if (!sent(writer_.Frame(step_, piece_))) return ClientGone();
    } while (!piece_.finish);
    if (!sent(writer_.Closing(*piece_.finish, usage_))) return ClientGone();
    return kAccepted;
  }

  // Waits for the next step, and makes its piece.
  ApiStatus Advance() {
    std::optional<Step> step;
    while (!step) {
      if (http_.ClientIsGone()) return ClientGone();
      step = generation_->Next(kPollInterval);
    }
    if (step->finish == Finish::kShutdown) {
      return ApiError{503, "the server is shutting down", "shutting_down"};
    }
    CountToken();
    step_ = *std::move(step);
    piece_ = text_.Add(step_);
    if (piece_.finish) {
      End(FinishReasonName(*piece_.finish));
      http_.Note(fmt::format("prompt={} cached={} generated={}", usage_.prompt_tokens,
                             usage_.cached_tokens, usage_.completion_tokens));
    }
    return kAccepted;
  }

  void CountToken() {
    const Clock::time_point now = Clock::now();
    if (usage_.completion_tokens == 0) {
      usage_ = PromptUsage(*generation_);
      metrics_.CountFirstToken(usage_, now - arrival_);
    } else {
      metrics_.CountLaterToken(now - last_token_);
    }
    last_token_ = now;
    ++usage_.completion_tokens;
  }

  // After a stop string the engine would otherwise go on while the response is written.
  void End(std::string_view reason) {
    metrics_.CountFinish(reason, usage_, Clock::now() - arrival_);
    generation_.reset();
  }

  ReplyOptions options_;
  HttpRequest& http_;
  Metrics& metrics_;
  Clock::time_point arrival_;
  Clock::time_point last_token_;
  ReplyText text_;
  ReplyWriter writer_;
  std::unique_ptr<Generation> generation_;  // Null once it has ended.
  Usage usage_;
  Step step_;
  ReplyPiece piece_;
};

ApiResult<CompletionRequest> ReadRequest(HttpRequest& http, Api api, const Caller& caller,
                                         const ServedModel& model) {
  SORDINO_ASSIGN(const json::Value body, ReadJsonBody(http));
  return ReadCompletionRequest(Fields(body), api, caller, model);
}

}  // namespace

ApiResult<HttpResponse> Complete(HttpRequest& http, Api api, const Caller& caller,
                                 const ServedModel& model, Metrics& metrics) {
  const Clock::time_point arrival = Clock::now();
  SORDINO_ASSIGN(CompletionRequest asked, ReadRequest(http, api, caller, model));
  const bool is_streamed = asked.reply.stream;
  auto completion = std::make_shared<Completion>(std::move(asked), arrival, http, model, metrics);
  if (!is_streamed) return completion->Whole();
  // The second header keeps nginx from holding events back.
  return HttpResponse{
      .content_type = "text/event-stream",
      .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}},
      .stream = [completion](const SendFunction& send) { completion->Stream(send); }};
}

}  // namespace sordino
