// Oblivious compaction: closes the gaps in a sequence without showing where they were.
#pragma once

#include <cstdint>
#include <span>

#include "oblivious/secret.h"

namespace sordino::ct {

// Moves the values whose `keep` is not zero to the front, in order, zeroes the rest, and returns
// how many were kept. Takes n log n time, for n under 2^32.
//
// Reveals: n.
Secret<uint32_t> Compact(std::span<SecretByte> values, SecretView keep);
Secret<uint32_t> Compact(std::span<Secret<uint32_t>> values, SecretView keep);

}  // namespace sordino::ct
