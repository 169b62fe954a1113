// The permute scan for many queries and a large table, in which a query meets only a few rows.
//
// Cut the table into chunks, sort the queries by chunk and cut them into batches. The pairs of a
// batch and a chunk that have to meet then lie on a staircase, with one pair for each sum of their
// numbers. So each step takes its secret pair from that sum's diagonal, by masks, and sweeps it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "oblivious/sweep.h"

namespace sordino::ct {

constexpr size_t kMaxSortedQueries = 4096;

// The number of queries past which more at once are no quicker on this CPU.
size_t BestQueryCount();

// Whether SortedSweep would be quicker than Sweep on this CPU.
bool SortingPays(const TableView& table, size_t count);

// As Sweep, where SortingPays.
void SortedSweep(const TableView& table, const uint32_t* queries, size_t count, uint8_t* columns,
                 size_t stride);

}  // namespace sordino::ct
