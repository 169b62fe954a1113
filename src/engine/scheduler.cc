#include "engine/scheduler.h"

#include <algorithm>
#include <ranges>

#include "base/numbers.h"

namespace sordino {
namespace {

// A flood is this many times the requests of the quietest tenant that is prefilling.
constexpr size_t kFloodFactor = 4;

size_t PagesOf(const Sequence& sequence) { return DivideUp(sequence.tokens.size(), kPageTokens); }
bool IsRunning(const Sequence& sequence) { return sequence.kv.has_value(); }
bool IsDecoding(const Sequence& sequence) {
  return sequence.kv && sequence.kv->pending.size() == 1 && !sequence.request.is_partial;
}

}  // namespace

void Scheduler::Prune() {
  sequences_.remove_if([](const Sequence& sequence) {
    return sequence.is_finished || sequence.channel->is_cancelled();
  });
}

std::vector<Scheduler::Work> Scheduler::Schedule() {
  for (Sequence& sequence : sequences_) Grow(sequence);
  while (AdmitOne()) continue;
  return DivideRows();
}

size_t Scheduler::running() const { return std::ranges::count_if(sequences_, IsRunning); }

Scheduler::Queue Scheduler::QueueOf(const Sequence& sequence) {
  return {sequence.request.tenant, sequence.request.queue};
}

std::map<Scheduler::Queue, size_t> Scheduler::QueueLengths() const {
  std::map<Queue, size_t> lengths;
  for (const Sequence& sequence : sequences_) ++lengths[QueueOf(sequence)];
  return lengths;
}

bool Scheduler::IsAmidFloods(const Sequence& newcomer) const {
  return std::ranges::all_of(QueueLengths(), [&](const auto& queue) {
    return queue.first == QueueOf(newcomer) ? queue.second == 1 : queue.second >= kFloodFactor;
  });
}

Scheduler::Usages Scheduler::Tally() {
  Usages usages;
  for (Sequence& sequence : sequences_ | std::views::filter(IsRunning)) {
    Usage& usage = usages[QueueOf(sequence)];
    usage.share += ShareOf(sequence);
    usage.sequences += 1;
    usage.prefill_rows += IsDecoding(sequence) ? 0 : sequence.ready_rows();
    usage.newest = &sequence;
  }
  return usages;
}

double Scheduler::ShareOf(const Sequence& sequence) const {
  return std::max(static_cast<double>(PagesOf(sequence)) / static_cast<double>(limits_.pages),
                  1 / static_cast<double>(limits_.running));
}

const Scheduler::Usage* Scheduler::Greediest(const Usages& usages) {
  const Usage* greediest = nullptr;
  for (const auto& [tenant, usage] : usages) {
    if (usage.sequences > 1 && (!greediest || usage.share > greediest->share)) greediest = &usage;
  }
  return greediest;
}

void Scheduler::Preempt(Sequence& sequence) {
  sequence.kv.reset();
  ++preemptions_;
}

void Scheduler::Grow(Sequence& sequence) {
  while (sequence.kv && PagesOf(sequence) > sequence.kv->lease.pages().size() + FreePages()) {
    const Usages usages = Tally();
    const Usage* greediest = Greediest(usages);
    Preempt(greediest ? *greediest->newest
                      : *std::ranges::find_if(sequences_ | std::views::reverse, IsRunning));
  }
  if (sequence.kv) sequence.kv->lease.Cover(sequence.tokens.size());
}

// Admits a sequence, or pre-empts one to that end. False if it can do neither.
bool Scheduler::AdmitOne() {
  Usages usages = Tally();
  Sequence* next = nullptr;
  const auto share_of_tenant = [&](const Sequence& of) { return usages[QueueOf(of)].share; };
  for (Sequence& sequence : sequences_) {
    // One that could get no rows yet stays out, so that it can hit what those before it compute.
    if (sequence.kv || usages[QueueOf(sequence)].prefill_rows >= limits_.contended_rows) {
      continue;
    }
    if (!next || share_of_tenant(sequence) < share_of_tenant(*next)) next = &sequence;
  }
  if (!next) return false;

  // Each running sequence keeps a page to grow into, or the next step would undo this one.
  const size_t others = running();
  if (others < limits_.running && PagesOf(*next) + others <= FreePages()) {
    next->kv.emplace(place_(*next));
    return true;
  }
  const Usage* greediest = Greediest(usages);
  if (!greediest ||
      greediest->share - ShareOf(*greediest->newest) < share_of_tenant(*next) + ShareOf(*next)) {
    return false;
  }
  Preempt(*greediest->newest);
  return true;
}

std::vector<Scheduler::Work> Scheduler::DivideRows() {
  Usages quiet = Tally();
  const bool is_contended = quiet.size() > 1 || std::ranges::any_of(sequences_, IsDecoding);
  std::map<Queue, size_t> lengths = QueueLengths();
  size_t shortest = sequences_.size();
  for (const auto& [queue, usage] : quiet) {
    if (usage.prefill_rows > 0) shortest = std::min(shortest, lengths[queue]);
  }
  Usages floods;
  for (const auto& [queue, length] : lengths) {
    if (length >= kFloodFactor * shortest) floods.insert(quiet.extract(queue));
  }
  std::vector<Work> work;
  size_t spare_outputs = limits_.running - running();
  const size_t rows = is_contended ? limits_.contended_rows : limits_.rows;
  const size_t prefill = Grant(quiet, rows, spare_outputs, work);
  Grant(floods, std::min(DivideUp(prefill, 2), limits_.rows - rows), spare_outputs, work);
  return work;
}

size_t Scheduler::Grant(const Usages& usages, size_t rows, size_t& spare_outputs,
                        std::vector<Work>& work) {
  auto sequences = sequences_ | std::views::filter([&](const Sequence& sequence) {
                     return sequence.kv && usages.contains(QueueOf(sequence));
                   });
  for (Sequence& sequence : sequences) {
    if (rows == 0 || !IsDecoding(sequence)) continue;
    work.push_back({&sequence, 1});
    --rows;
  }

  // Equal parts, and what the smaller demands leave goes to the larger.
  std::multimap<size_t, Queue> by_demand;
  for (const auto& [queue, usage] : usages) by_demand.emplace(usage.prefill_rows, queue);
  std::map<Queue, size_t> grants;
  for (const auto& [demand, queue] : by_demand) {
    const size_t grant = std::min(demand, rows / (by_demand.size() - grants.size()));
    grants[queue] = grant;
    rows -= grant;
  }

  size_t prefill = 0;
  for (Sequence& sequence : sequences) {
    size_t& grant = grants[QueueOf(sequence)];
    size_t taken = IsDecoding(sequence) ? 0 : std::min(grant, sequence.ready_rows());
    if (taken == 0) continue;
    if (sequence.is_scoring()) {
      taken = std::min(taken, 1 + spare_outputs);
      spare_outputs -= taken - 1;
    }
    grant -= taken;
    prefill += taken;
    work.push_back({&sequence, taken});
  }
  return prefill;
}

}  // namespace sordino
