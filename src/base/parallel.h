// Runs independent tasks on several threads.
#pragma once

#include <cstddef>
#include <functional>

namespace sordino {

// The cores that this process may use, within its cgroup's quota.
size_t AvailableCores();

// Calls run(task, worker) for each task below `tasks`, with worker < threads. Each worker goes up
// through a run of its own, which keeps its data in its core's cache, and then helps the others.
// Denormal numbers count as zero meanwhile, since their slowness would depend on the data.
void ParallelFor(size_t threads, size_t tasks, const std::function<void(size_t, size_t)>& run);

}  // namespace sordino
