// The process's helper threads.
#pragma once

#include <cstddef>
#include <functional>

namespace sordino {

// Calls work(0), and work(i) on each helper 0 < i < threads that turns up before that returns. Then
// waits for those. So work(0) must be able to do everything alone. Callers take turns, and `work`
// must not call this.
//
// OpenMP waits for every thread of a team, twice for each job. With hundreds of jobs a token, that
// stalls a server whenever one of its cores is busy with anything else.
void RunWithHelpers(size_t threads, const std::function<void(size_t)>& work);

}  // namespace sordino
