// The engine's loop: schedule, run, update.
#include "engine/start.h"

#include <sodium.h>

#include <condition_variable>
#include <mutex>
#include <ranges>
#include <thread>

#include "engine/placer.h"
#include "engine/scheduler.h"
#include "oblivious/mask.h"

namespace sordino {
namespace {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;
using Work = Scheduler::Work;

// A request that arrives during a pass waits for it, so passes are short unless they are its own.
constexpr size_t kContendedRows = 256;
constexpr size_t kEncodeRows = 128;
// On a busy server, requests run this many times as long as encoding does.
constexpr int kRequestsToEncoding = 9;
// While a partial prompt waits for more, its caller may go instead.
constexpr std::chrono::milliseconds kCancelPoll{20};

Secret<float> Draw(Sequence& sequence) {
  const auto bits =
      sequence.seeded ? static_cast<uint32_t>((*sequence.seeded)()) : randombytes_random();
  return static_cast<float>(static_cast<int32_t>(bits >> 8U)) * 0x1p-24F;
}

void Append(const Work& work, Batch& batch, std::vector<SampleJob>& jobs) {
  Sequence& sequence = *work.sequence;
  Placement& kv = *sequence.kv;
  const SequenceRows rows{kv.lease.pages(), work.rows, kv.rope_range};
  if (kv.repair) return kv.repair->Append(sequence.tokens, kv.pending, rows, batch);
  batch.sequences.push_back(rows);
  for (size_t i = 0; i < work.rows; ++i) {
    batch.positions.push_back(kv.pending[i]);
    batch.tokens.push_back(sequence.tokens[kv.pending[i]]);
  }
  if (work.rows < kv.pending.size()) return;
  batch.outputs.push_back(batch.tokens.size() - 1);
  jobs.push_back({sequence.request.sampling, Draw(sequence), sequence.request.top_logprobs});
}

void SendShutdown(const Sequence& sequence) {
  if (sequence.generated() == 0) {
    sequence.channel->SetSources(std::vector(sequence.prompt_tokens, Source::kComputed));
  }
  sequence.channel->Send({{}, {}, Finish::kShutdown});
}

// One mutex guards everything. The loop lets go of it while the decoder runs.
class ThreadedEngine final : public Engine {
 public:
  ThreadedEngine(std::unique_ptr<Decoder> decoder, EngineOptions options)
      : options_(std::move(options)),
        decoder_(std::move(decoder)),
        pool_(options_.budget.pages()),
        prefixes_(pool_, options_.budget.stored_pages, options_.tenants),
        segments_(options_.sharing, pool_, prefixes_, options_.tenants, options_.clean_room),
        library_(options_, decoder_->config(), pool_, [this](size_t pages) { MakeWay(pages); }),
        placer_(options_, *decoder_, pool_, prefixes_, library_, segments_),
        scheduler_({options_.budget.request_pages, kMaxBatchOutputs, kMaxBatchRows, kContendedRows},
                   pool_, [this](const Sequence& sequence) { return placer_.Place(sequence); }),
        thread_([this] { Loop(); }) {}
  ~ThreadedEngine() override { Stop(); }

  size_t max_context() const override { return options_.budget.max_context; }
  size_t vocabulary_size() const override {
    return std::min(options_.vocabulary_size, decoder_->config().vocabulary_size);
  }

  std::unique_ptr<Generation> Submit(Request request) override {
    std::vector<Token> prompt = std::move(request.prompt);
    const size_t length = prompt.size();
    Check(length > 0 && request.max_tokens > 0 && length + request.max_tokens <= max_context());
    auto channel = std::make_shared<Channel>();
    Sequence sequence{std::move(request), std::move(prompt), length, channel};
    if (const auto seed = sequence.request.sampling.seed) sequence.seeded.emplace(*seed);

    std::unique_ptr<Generation> generation = Channel::Listen(std::move(channel));
    sequence.caller = generation.get();

    const Lock lock(mutex_);
    if (is_stopped_) {
      SendShutdown(sequence);
    } else {
      scheduler_.Add(std::move(sequence));
      changed_.notify_one();
    }
    return generation;
  }

  void Extend(const Generation& generation, Request request) override {
    Check(request.max_tokens > 0 && request.prompt.size() + request.max_tokens <= max_context());
    const Lock lock(mutex_);
    // The newest, since a cancelled request's caller may have had the same address.
    const auto newest_first = scheduler_.sequences() | std::views::reverse;
    const auto sequence = std::ranges::find(newest_first, &generation, &Sequence::caller);
    if (sequence != newest_first.end()) sequence->extension = std::move(request);
    changed_.notify_one();
  }

  bool HasDocuments(TenantId tenant) const override {
    const Lock lock(mutex_);
    return library_.HasAny(tenant);
  }

  Status Publish(DocumentInfo info, std::vector<Token> tokens) override {
    const Lock lock(mutex_);
    changed_.notify_one();
    return library_.Publish(std::move(info), tokens);
  }

  bool Withdraw(const std::string& id) override {
    const Lock lock(mutex_);
    return library_.Withdraw(id);
  }

  std::vector<DocumentStatus> Documents() const override {
    const Lock lock(mutex_);
    return library_.Documents();
  }

  EngineLoad Load() const override {
    const Lock lock(mutex_);
    return {.running_requests = scheduler_.running(),
            .waiting_requests = scheduler_.sequences().size() - scheduler_.running(),
            .preemptions = scheduler_.preemptions(),
            .kv_cache_usage = static_cast<double>(pool_.held(Holder::kRequest)) /
                              static_cast<double>(options_.budget.request_pages),
            .pending_segments = library_.pending_segments() + segments_.chains().pending(),
            .published_tokens = library_.published_tokens()};
  }

  void Stop() override {
    const Lock lock(mutex_);
    is_stopped_ = true;
    changed_.notify_one();
  }

 private:
  void Loop() {
    Lock lock(mutex_);
    Clock::time_point next_encode;
    while (!is_stopped_) {
      MakeWay(pool_.held(Holder::kDocument));
      const bool has_requests = !scheduler_.sequences().empty();
      const Clock::time_point start = Clock::now();
      if (library_.pending_segments() > 0 && (!has_requests || start >= next_encode)) {
        Encode(library_, lock);
        next_encode = start + (1 + kRequestsToEncoding) * (Clock::now() - start);
      } else if (has_requests) {
        Generate(lock);
      } else if (segments_.chains().pending() > 0) {
        Encode(segments_.chains(), lock);
      } else if (const std::optional<PageId> page = pool_.NextToWarm(warm_pages_)) {
        lock.unlock();
        decoder_->Warm(*page);
        lock.lock();
      } else {
        changed_.wait_until(lock, segments_.NextExpiry(start));
      }
      scheduler_.Prune();
    }
    for (const Sequence& sequence : scheduler_.sequences()) SendShutdown(sequence);
  }

  // Fits the rooms beside the documents, and forgets what has expired.
  void MakeWay(size_t document_pages) {
    prefixes_.SetDocumentPages(document_pages);
    segments_.Trim(Clock::now());
  }

  template <typename Queue>
  void Encode(Queue& queue, Lock& lock) {
    typename Queue::Chunk chunk = queue.NextChunk(kEncodeRows);
    lock.unlock();
    decoder_->Encode(chunk.batch, chunk.map);
    lock.lock();
    queue.Finish(chunk);
  }

  void Generate(Lock& lock) {
    for (Sequence& sequence : scheduler_.sequences()) {
      if (sequence.extension) placer_.Extend(sequence);
    }
    const std::vector<Work> schedule = scheduler_.Schedule();
    if (schedule.empty()) {
      changed_.wait_for(lock, kCancelPoll);
      return;
    }
    Batch batch;
    std::vector<SampleJob> jobs;
    for (const Work& work : schedule) Append(work, batch, jobs);

    lock.unlock();
    const Clock::time_point start = Clock::now();
    decoder_->Forward(batch);
    if (const size_t rows = batch.tokens.size(); options_.on_prefill && rows > kMaxBatchOutputs) {
      const std::chrono::duration<double> time = Clock::now() - start;
      options_.on_prefill(time.count() / static_cast<double>(rows));
    }
    std::vector<Sampled> samples = decoder_->Sample(jobs, vocabulary_size());
    lock.lock();

    auto sample = samples.begin();
    for (const auto& [sequence, rows] : schedule) {
      std::deque<uint32_t>& pending = sequence->kv->pending;
      pending.erase(pending.begin(), pending.begin() + static_cast<ptrdiff_t>(rows));
      if (std::optional<Repair>& repair = sequence->kv->repair; pending.empty() && repair) {
        if (!repair->NextRound(sequence->tokens, pending)) repair.reset();
      } else if (pending.empty()) {
        Emit(std::move(*sample++), *sequence);
      }
      placer_.Remember(*sequence);
      // Keys of LongRoPE's two ranges never mix: a sequence that outgrows the first starts afresh.
      if (decoder_->config().RangeOf(sequence->tokens.size()) != sequence->kv->rope_range) {
        sequence->kv.reset();
      }
    }
  }

  void Emit(Sampled sampled, Sequence& sequence) {
    if (sequence.generated() == 0) {
      sequence.channel->SetSources(std::move(sequence.kv->sources), sequence.kv->repaired_tokens);
      placer_.Offer(sequence);
      warm_pages_ = std::max(warm_pages_, sequence.kv->lease.pages().size());
    }
    sequence.kv->pending.push_back(sequence.tokens.size());
    sequence.tokens.push_back(sampled.chosen.token);

    Step step{sampled.chosen, std::move(sampled.top), {}};
    if (!sequence.request.ignore_eos && IsEos(step.chosen.token)) {
      step.finish = Finish::kEos;
    } else if (sequence.generated() == sequence.request.max_tokens) {
      step.finish = Finish::kLength;
    }
    sequence.is_finished = step.finish.has_value();
    sequence.channel->Send(std::move(step));
  }

  bool IsEos(Token token) const {
    ct::Mask is_eos;
    for (const uint32_t eos : decoder_->config().eos_tokens) is_eos |= ct::Equal(token, eos);
    // The reply's length shows this anyway.
    return Declassify(is_eos, Reveal::kEndOfReply);
  }

  const EngineOptions options_;
  const std::unique_ptr<Decoder> decoder_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  PagePool pool_;
  PrefixCache prefixes_;
  SegmentPool segments_;
  Library library_;
  Placer placer_;
  Scheduler scheduler_;
  size_t warm_pages_ = options_.warm_pages;
  bool is_stopped_ = false;
  std::jthread thread_;  // Last, so that it starts after the rest and ends before it.
};

}  // namespace

std::unique_ptr<Engine> StartEngine(std::unique_ptr<Decoder> decoder, EngineOptions options) {
  Check(decoder->pages() >= options.budget.pages());
  return std::make_unique<ThreadedEngine>(std::move(decoder), std::move(options));
}

}  // namespace sordino
