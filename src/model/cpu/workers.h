#pragma once

#include <functional>

#include "base/memory.h"
#include "base/parallel.h"

namespace sordino::cpu {

// A device's threads, and the scratch memory that its kernels take turns with.
class Workers {
 public:
  explicit Workers(size_t threads) : threads_(threads) {}

  size_t threads() const { return threads_; }

  // See ParallelFor.
  void Run(size_t tasks, const std::function<void(size_t, size_t)>& run) const {
    ParallelFor(threads_, tasks, run);
  }

  // Room for `count` values, with any content, until the next call.
  template <typename T>
  T* Scratch(size_t count) {
    if (scratch_.bytes() < count * sizeof(T)) scratch_ = Mapping(count * sizeof(T));
    return scratch_.As<T>();
  }

 private:
  size_t threads_;
  Mapping scratch_;
};

}  // namespace sordino::cpu
