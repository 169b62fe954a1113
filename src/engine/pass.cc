#include "engine/pass.h"

#include <sodium.h>

#include <algorithm>

namespace sordino {
namespace {

Secret<float> Draw(Sequence& sequence) {
  const auto bits =
      sequence.seeded ? static_cast<uint32_t>((*sequence.seeded)()) : randombytes_random();
  return static_cast<float>(static_cast<int32_t>(bits >> 8U)) * 0x1p-24F;
}

}  // namespace

Pass::Pass(std::vector<Scheduler::Work> schedule) : schedule_(std::move(schedule)) {
  for (const Scheduler::Work& work : schedule_) Append(work);
}

void Pass::Append(const Scheduler::Work& work) {
  Sequence& sequence = *work.sequence;
  Placement& kv = *sequence.kv;
  const SequenceRows rows{kv.lease.pages(), work.rows, kv.rope_range};
  if (kv.repair) return kv.repair->Append(sequence.tokens, kv.pending, rows, batch_);
  batch_.sequences.push_back(rows);
  for (size_t i = 0; i < work.rows; ++i) {
    const uint32_t position = kv.pending[i];
    const bool is_last = i + 1 == kv.pending.size();
    if (is_last || (sequence.is_scoring() && position >= sequence.prompt_scores.size())) {
      batch_.outputs.push_back(batch_.tokens.size());
      outputs_.push_back(
          {&sequence, is_last ? std::nullopt : std::optional(sequence.tokens[position + 1])});
    }
    batch_.positions.push_back(position);
    batch_.tokens.push_back(sequence.tokens[position]);
  }
}

bool Pass::is_repeatable() const {
  return std::ranges::none_of(
      schedule_, [](const auto& work) { return work.sequence->kv->repair.has_value(); });
}

bool Pass::Run(Decoder& decoder, size_t vocabulary_size, const std::atomic<bool>& give_up) {
  if (!decoder.ForwardUnless(give_up, batch_)) return false;
  std::vector<SampleJob> jobs;
  for (const auto& [sequence, given] : outputs_) {
    const Request& request = sequence->request;
    SampleJob& job = jobs.emplace_back(request.sampling, 0.0F, request.top_logprobs, given);
    if (given) continue;
    job.draw = Draw(*sequence);
    if (sequence->steering) sequence->steering->Steer(job);
  }
  samples_ = decoder.Sample(jobs, vocabulary_size);
  for (size_t i = 0; i < samples_.size(); ++i) {
    std::optional<Steering>& steering = outputs_[i].sequence->steering;
    if (steering && !outputs_[i].given) steering->Accept(samples_[i].chosen.token);
  }
  return true;
}

void Pass::Finish(const std::function<void(Sequence&, std::optional<Sampled>)>& advanced) {
  size_t output = 0;
  for (const auto& [sequence, rows] : schedule_) {
    std::deque<uint32_t>& pending = sequence->kv->pending;
    pending.erase(pending.begin(), pending.begin() + static_cast<ptrdiff_t>(rows));
    if (std::optional<Repair>& repair = sequence->kv->repair; pending.empty() && repair) {
      if (!repair->NextRound(sequence->tokens, pending)) repair.reset();
    }
    std::optional<Sampled> next;
    for (; output < outputs_.size() && outputs_[output].sequence == sequence; ++output) {
      if (outputs_[output].given) {
        sequence->prompt_scores.push_back(std::move(samples_[output]));
      } else {
        next = std::move(samples_[output]);
      }
    }
    advanced(*sequence, std::move(next));
  }
}

}  // namespace sordino
