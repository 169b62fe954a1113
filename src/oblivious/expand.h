// Oblivious expansion, the reverse of compaction: opens gaps without showing where.
#pragma once

#include <cstdint>
#include <span>

#include "oblivious/secret.h"

namespace sordino::ct {

// Moves each value right by its distance, and leaves zeros where none arrives. The values to move
// come first, with distances that never fall and are at most `max_distance`; after them, values and
// distances are zero. A value that would pass the end is lost. Takes n log n time.
//
// Reveals: n and max_distance.
void Expand(std::span<Secret<uint32_t>> values, std::span<const Secret<uint32_t>> distances,
            size_t max_distance);

}  // namespace sordino::ct
