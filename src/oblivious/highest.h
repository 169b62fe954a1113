#pragma once

#include <cstdint>
#include <span>

#include "oblivious/secret.h"

namespace sordino::ct {

// One for `count` of the highest values, the earliest among equals, and zero for the others.
//
// Reveals: both numbers.
SecretText FlagHighest(std::span<const Secret<uint32_t>> values, uint32_t count);

}  // namespace sordino::ct
