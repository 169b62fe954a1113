// Exclusion between processes, by flock(2). The kernel frees the lock of a process that dies.
#pragma once

#include <filesystem>
#include <functional>
#include <utility>

#include "base/result.h"

namespace sordino {

// Held until destroyed.
class FileLock {
 public:
  // Locks a folder, or a file that it creates if need be. Calls `on_wait` before it blocks.
  static Result<FileLock> Acquire(const std::filesystem::path& path,
                                  const std::function<void()>& on_wait = {});

  FileLock(FileLock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileLock& operator=(FileLock&&) = delete;
  ~FileLock();

 private:
  explicit FileLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace sordino
