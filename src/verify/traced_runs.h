// Traces a stage on each of its inputs, from one and the same state of memory.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/result.h"
#include "verify/event.h"
#include "verify/stage.h"

namespace sordino::verify {

// Each run is a forked child, which sends its trace through a pipe as it goes.
class TracedRuns {
 public:
  TracedRuns() = default;
  TracedRuns(const TracedRuns&) = delete;
  TracedRuns& operator=(const TracedRuns&) = delete;
  // Ends the runs that are not over.
  ~TracedRuns();

  // Once. Run i gets stage.inputs[i].
  Status Start(const Stage& stage);

  // A run's next events, valid until its next call. All runs are cut at the same counts, and the
  // last piece ends with kFinished. Fails if the trace cannot be completed.
  Result<std::span<const Event>> Next(size_t run);

 private:
  struct Child {
    pid_t id;
    int pipe;
    std::vector<Event> events;
  };
  std::vector<Child> children_;
};

// The value of a kFinished event.
uint64_t DigestOf(SecretView output);

}  // namespace sordino::verify
