// Large allocations, and how much room there is for them.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace sordino {

// Zeroed, page-aligned bytes that take up memory only once written, on huge pages if the kernel
// has them. Throws std::bad_alloc.
class Mapping {
 public:
  Mapping() = default;
  explicit Mapping(size_t bytes);

  template <typename T>
  T* As() const {
    return static_cast<T*>(start_.get());
  }
  size_t bytes() const { return start_.get_deleter().bytes; }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* start) const;
  };
  std::unique_ptr<void, Unmap> start_{nullptr, Unmap{0}};
};

// The bytes that this process can take without swapping, within its cgroup's limit.
size_t AvailableMemory();

// As "1.5 GiB".
std::string FormatBytes(size_t bytes);

}  // namespace sordino
