// The memory of one rendering, and the limits on its memory, work and depth.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <type_traits>
#include <unordered_map>

#include "chat/fault.h"

namespace sordino::jinja {

// Frees everything at once, so values are plain views that may share parts and form cycles.
class Arena {
 public:
  // The levels that one level of the parser counts for, as it takes more stack.
  static constexpr size_t kSyntaxLevels = 10;

  // Counts recursion while it lives.
  class Level {
   public:
    explicit Level(Arena& arena, size_t levels = 1) : arena_(arena), levels_(levels) {
      arena.Spend(kStepWork);
      arena.depth_ += levels;
      if (arena.depth_ > kMaxDepth) Refuse("it nests or recurses too deeply");
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { arena_.depth_ -= levels_; }

   private:
    Arena& arena_;
    size_t levels_;
  };

  // Raises the limits for that much more input.
  void Allow(size_t input_bytes);

  // A unit of work is one pass over one byte.
  void Spend(size_t work) {
    work_ += work;
    if (work_ > kBaseWork + kWorkPerInputByte * input_bytes_) Refuse("it takes too many steps");
  }
  // Counts memory that is held elsewhere until the end.
  void Claim(size_t bytes);
  // Refuses unless there is room for scratch memory.
  void Borrow(size_t bytes);

  template <typename T>
  std::span<T> Allocate(size_t count) {
    T* items = Reserve<T>(count);
    std::uninitialized_value_construct_n(items, count);
    return {items, count};
  }

  template <typename T>
  std::span<T> Copy(std::span<const T> source) {
    T* items = Reserve<T>(source.size());
    std::uninitialized_copy(source.begin(), source.end(), items);
    return {items, source.size()};
  }

  // A long result gets spare room behind it, so that `all = all + more` in a loop is linear.
  template <typename T>
  std::span<const T> Append(std::span<const T> head, std::span<const T> tail) {
    const size_t count = head.size() + tail.size();
    T* items = const_cast<T*>(head.data());
    size_t spare = TakeSpareBytes(items + head.size()) / sizeof(T);
    if (spare >= tail.size()) {
      spare -= tail.size();
    } else {
      spare = count * sizeof(T) < kMinGrowingBytes ? 0 : count / 2;
      items = Reserve<T>(count + spare);
      std::uninitialized_copy(head.begin(), head.end(), items);
    }
    std::uninitialized_copy(tail.begin(), tail.end(), items + head.size());
    if (spare > 0) spare_bytes_[items + count] = spare * sizeof(T);
    return {items, count};
  }

 private:
  static constexpr size_t kMaxDepth = 1000;
  static constexpr size_t kStepWork = 8;
  static constexpr size_t kBaseWork = size_t{1} << 28;
  static constexpr size_t kWorkPerInputByte = 256;
  static constexpr size_t kMinGrowingBytes = 256;

  template <typename T>
  T* Reserve(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    Claim(count * sizeof(T));
    return static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
  }

  size_t TakeSpareBytes(const void* end);

  std::pmr::monotonic_buffer_resource memory_;
  std::unordered_map<const void*, size_t> spare_bytes_;  // By where the used part ends.
  size_t input_bytes_ = 0;
  size_t claimed_bytes_ = 0;
  size_t work_ = 0;
  size_t depth_ = 0;
};

}  // namespace sordino::jinja
