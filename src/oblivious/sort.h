// A bitonic sorting network.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "oblivious/secret.h"

namespace sordino::ct {

constexpr size_t kSortedItemsUnit = 8;

// Orders both by the keys, which are below 2^63. Their number is a multiple of kSortedItemsUnit.
// `values` is any number of planes, each with a value for every key. Takes n log^2 n time.
//
// Reveals: their number.
void SortByKey(std::span<Secret<uint64_t>> keys, std::span<Secret<uint64_t>> values);

}  // namespace sordino::ct
