#include "engine/scheduler.h"

#include <algorithm>
#include <ranges>

#include "base/numbers.h"

namespace sordino {
namespace {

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

Scheduler::Usages Scheduler::Tally() {
  Usages usages;
  for (Sequence& sequence : sequences_ | std::views::filter(IsRunning)) {
    Usage& usage = usages[sequence.request.tenant];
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
  const auto share_of_tenant = [&](const Sequence& of) { return usages[of.request.tenant].share; };
  for (Sequence& sequence : sequences_) {
    // One that could get no rows yet stays out, so that it can hit what those before it compute.
    if (sequence.kv || usages[sequence.request.tenant].prefill_rows >= limits_.contended_rows) {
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
  const Usages usages = Tally();
  const size_t decoding = std::ranges::count_if(sequences_, IsDecoding);
  size_t rows = (decoding > 0 || usages.size() > 1 ? limits_.contended_rows : limits_.rows);
  rows -= decoding;

  // Equal parts, and what the smaller demands leave goes to the larger.
  std::multimap<size_t, TenantId> by_demand;
  for (const auto& [tenant, usage] : usages) by_demand.emplace(usage.prefill_rows, tenant);
  std::map<TenantId, size_t> grants;
  for (const auto& [demand, tenant] : by_demand) {
    const size_t grant = std::min(demand, rows / (by_demand.size() - grants.size()));
    grants[tenant] = grant;
    rows -= grant;
  }

  std::vector<Work> work;
  for (Sequence& sequence : sequences_ | std::views::filter(IsRunning)) {
    size_t taken = 1;
    if (!IsDecoding(sequence)) {
      size_t& grant = grants[sequence.request.tenant];
      taken = std::min(grant, sequence.ready_rows());
      grant -= taken;
    }
    if (taken > 0) work.push_back({&sequence, taken});
  }
  return work;
}

}  // namespace sordino
