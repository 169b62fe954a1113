#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace sordino {

Result<FileLock> FileLock::Acquire(const std::filesystem::path& path,
                                   const std::function<void()>& on_wait) {
  const auto failure = [&] {
    return Fail("cannot lock {}: {}", path.string(), std::strerror(errno));
  };
  std::error_code ignored;
  const int access = std::filesystem::is_directory(path, ignored) ? O_RDONLY : O_RDWR | O_CREAT;
  while (true) {
    FileLock lock(open(path.c_str(), access | O_CLOEXEC, 0664));
    if (lock.descriptor_ < 0) return failure();
    if (flock(lock.descriptor_, LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return failure();
      if (on_wait) on_wait();
      while (flock(lock.descriptor_, LOCK_EX) != 0) {
        if (errno != EINTR) return failure();
      }
    }
    // Some holders delete the file as they leave, and a lock on a deleted file excludes nobody.
    struct stat file = {};
    if (fstat(lock.descriptor_, &file) != 0) return failure();
    if (file.st_nlink > 0 || access == O_RDONLY) return lock;
  }
}

FileLock::~FileLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace sordino
