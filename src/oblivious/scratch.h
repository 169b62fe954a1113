// Working memory for vector kernels.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <new>

namespace sordino::ct {

template <typename T>
using ScratchArray = hwy::AlignedFreeUniquePtr<T[]>;

// Aligned for vectors, and not cleared. Throws std::bad_alloc.
template <typename T>
ScratchArray<T> Scratch(size_t size) {
  ScratchArray<T> values = hwy::AllocateAligned<T>(size + 1);
  if (!values) throw std::bad_alloc();
  return values;
}

}  // namespace sordino::ct
