#include "base/parallel.h"

#include <omp.h>
#include <pmmintrin.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/numbers.h"

namespace sordino {

size_t AvailableCores() {
  const auto cores = static_cast<size_t>(omp_get_num_procs());
  size_t quota = 0;
  size_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  return period == 0 ? cores : std::clamp<size_t>(DivideUp(quota, period), 1, cores);
}

void ParallelFor(size_t threads, size_t tasks, const std::function<void(size_t, size_t)>& run) {
  std::atomic<size_t> next = 0;
  const auto work = [&](size_t worker) {
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    for (size_t task = next++; task < tasks; task = next++) run(task, worker);
    _mm_setcsr(mode);
  };
  if (threads == 1 || tasks <= 1) return work(0);
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num());
}

}  // namespace sordino
