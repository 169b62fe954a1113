// A bitonic sorting network.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "oblivious/secret.h"

namespace sordino::detect {

constexpr size_t kMinSortedItems = 8;

// Orders both by the keys, which are below 2^63. Their number is a power of two, and at least
// kMinSortedItems. Takes n log^2 n time.
//
// Reveals: their number.
void SortByKey(std::span<Secret<uint64_t>> keys, std::span<Secret<uint64_t>> values);

}  // namespace sordino::detect
