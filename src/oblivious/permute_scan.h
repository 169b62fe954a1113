// Look-ups in a public table at secret rows, many at a time. The whole table passes through
// registers in a fixed order, and a byte permute answers a vector of queries from each window.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "oblivious/secret.h"

namespace sordino::ct {

// Queries come in multiples of this.
constexpr size_t kScanQueries = 64;

// Rows of equally many bytes. A few queries take time in proportion to their number times the
// table's bytes. Thousands at once take less each.
class ScanTable {
 public:
  ScanTable() = default;
  // All zero.
  ScanTable(size_t rows, size_t width);

  size_t rows() const { return rows_; }
  size_t width() const { return width_; }
  size_t bytes() const { return bytes_.size(); }
  uint8_t& at(size_t row, size_t column);

  // Sets columns[c * queries.size() + i] to byte c of row queries[i]. A row that the table lacks
  // gives arbitrary bytes.
  //
  // Reveals: the table's shape and the number of queries.
  void LookUp(std::span<const Secret<uint32_t>> queries, std::span<SecretByte> columns) const;

 private:
  size_t rows_ = 0;
  size_t width_ = 0;
  hwy::AlignedVector<uint8_t> bytes_;
};

// A ScanTable of numbers, no wider than the largest, for any number of queries.
class WordTable {
 public:
  WordTable() = default;
  explicit WordTable(const std::vector<uint32_t>& values);

  size_t bytes() const { return table_.bytes(); }

  // values[query] for each query, or an arbitrary number if there is none.
  //
  // Reveals: the table's shape and the number of queries.
  std::vector<Secret<uint32_t>> LookUp(std::vector<Secret<uint32_t>> queries) const;

 private:
  ScanTable table_;
};

}  // namespace sordino::ct
