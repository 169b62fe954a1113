// Chooses the rows of each forward pass: continuous batching, fair between tenants.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <vector>

#include "engine/sequence.h"

namespace sordino {

struct SchedulerLimits {
  size_t pages = 0;  // Enough for the longest sequence.
  size_t running = 0;
  size_t rows = 0;
  size_t contended_rows = 0;  // While a stream or another tenant waits on the pass.
};

// Tenants get equal shares of prefill and, when they compete for it, of memory. Each tenant's
// requests start in order. The oldest running request is never pre-empted, so every request ends.
// A tenant that floods it gets a third of the rows while a quieter one waits for its first token.
// It sees lengths and tenants, and never tokens. Not thread-safe.
class Scheduler {
 public:
  // The sequence's first `rows` pending positions.
  struct Work {
    Sequence* sequence;
    size_t rows;
  };
  using Place = std::function<Placement(const Sequence&)>;

  Scheduler(SchedulerLimits limits, const PagePool& pool, Place place)
      : limits_(limits), pool_(pool), place_(std::move(place)) {}

  void Add(Sequence sequence) { sequences_.push_back(std::move(sequence)); }

  // Forgets the sequences that are finished or cancelled.
  void Prune();

  // Empty only if partial prompts hold everything up. Each one's pages cover its tokens.
  std::vector<Work> Schedule();

  // Oldest first.
  const std::list<Sequence>& sequences() const { return sequences_; }
  std::list<Sequence>& sequences() { return sequences_; }
  size_t running() const;
  // Whether `newcomer` is its tenant's only request, while all that runs is some flood's.
  bool IsAmidFloods(const Sequence& newcomer) const;
  size_t preemptions() const { return preemptions_; }

 private:
  // What a tenant's running sequences take.
  struct Usage {
    double share = 0;  // Of the memory or of the batch, whichever is more.
    size_t sequences = 0;
    size_t prefill_rows = 0;
    Sequence* newest = nullptr;
  };
  using Queue = std::pair<TenantId, uint64_t>;
  using Usages = std::map<Queue, Usage>;

  static Queue QueueOf(const Sequence& sequence);
  std::map<Queue, size_t> QueueLengths() const;

  Usages Tally();
  double ShareOf(const Sequence& sequence) const;
  size_t FreePages() const { return limits_.pages - pool_.held(Holder::kRequest); }
  // The tenant with the largest share among those that run more than one sequence, or null.
  static const Usage* Greediest(const Usages& usages);
  void Preempt(Sequence& sequence);

  void Grow(Sequence& sequence);
  bool AdmitOne();
  std::vector<Work> DivideRows();
  // Adds up to `rows` for some queues: first their streams', then equal parts of prefill. Returns
  // how many are prefill.
  size_t Grant(const Usages& usages, size_t rows, size_t& spare_outputs, std::vector<Work>& work);

  SchedulerLimits limits_;
  const PagePool& pool_;
  Place place_;
  std::list<Sequence> sequences_;
  size_t preemptions_ = 0;
};

}  // namespace sordino
