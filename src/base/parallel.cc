#include "base/parallel.h"

#include <pmmintrin.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>
#include <vector>

#include "base/numbers.h"
#include "base/team.h"

namespace sordino {

size_t AvailableCores() {
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::thread::hardware_concurrency();
  size_t quota = 0;
  size_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  return period == 0 ? cores : std::clamp<size_t>(DivideUp(quota, period), 1, cores);
}

void ParallelFor(size_t threads, size_t tasks, const std::function<void(size_t, size_t)>& run) {
  struct alignas(64) Share {
    std::atomic<size_t> next;
    size_t end;
  };
  std::vector<Share> shares(tasks <= 1 ? 1 : threads);
  for (size_t i = 0; i < shares.size(); ++i) {
    shares[i].next = i * tasks / shares.size();
    shares[i].end = (i + 1) * tasks / shares.size();
  }
  const auto work = [&](size_t worker) noexcept {
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    for (size_t i = 0; i < shares.size(); ++i) {
      Share& share = shares[(worker + i) % shares.size()];
      // It looks before it takes, since looking leaves the line in the owner's cache.
      while (share.next < share.end) {
        if (const size_t task = share.next++; task < share.end) run(task, worker);
      }
    }
    _mm_setcsr(mode);
  };
  if (shares.size() == 1) return work(0);
  RunWithHelpers(threads, work);
}

}  // namespace sordino
