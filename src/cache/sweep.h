// Set membership by comparing with every member.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "oblivious/mask.h"

namespace sordino {

constexpr size_t kSweepQueries = 6;
using SweepHits = std::array<ct::Mask, kSweepQueries>;

// Sets hits[i] if queries[i] is in `table`, and else leaves it. Takes 1 to kSweepQueries queries.
//
// Reveals: both sizes.
void Sweep(std::span<const Secret<uint64_t>> table, std::span<const Secret<uint64_t>> queries,
           SweepHits& hits);

}  // namespace sordino
