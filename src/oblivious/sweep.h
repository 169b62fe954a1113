// The permute scan's layout and its plain form, in which every query meets every row.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/numbers.h"

namespace sordino::ct {

// Columns lie in groups of kGroupColumns, and a group in blocks of kBlockRows rows, column after
// column, so that a sweep reads straight through memory.
constexpr size_t kGroupColumns = 6;
constexpr int kBlockBits = 7;
constexpr size_t kBlockRows = size_t{1} << kBlockBits;

struct TableView {
  // Of the group that starts with this column.
  size_t GroupColumns(size_t first) const { return std::min(kGroupColumns, width - first); }

  size_t Place(size_t row, size_t column) const {
    const size_t first = column - column % kGroupColumns;
    const size_t offset = row % kBlockRows;
    return first * RoundUp(rows, kBlockRows) + (row - offset) * GroupColumns(first) +
           (column - first) * kBlockRows + offset;
  }

  const uint8_t* bytes;  // Aligned for vectors.
  size_t rows;
  size_t width;
};

// Sets columns[c * stride + i] to byte c of row queries[i]. `count` is a multiple of 64. The
// queries, the answers and the table's bytes may all be secret.
//
// Reveals: the table's shape and `count`.
void Sweep(const TableView& table, const uint32_t* queries, size_t count, uint8_t* columns,
           size_t stride);

}  // namespace sordino::ct
