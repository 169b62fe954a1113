#include "oblivious/permute_scan.h"

#include <algorithm>
#include <bit>

#include "base/numbers.h"
#include "base/result.h"
#include "oblivious/sorted_sweep.h"
#include "oblivious/sweep.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/permute_scan.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void JoinColumns(const uint8_t* columns, size_t width, size_t count, uint32_t* words) {
  const hn::ScalableTag<uint8_t> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto byte = [&](size_t column) HWY_ATTR {
      return column < width ? hn::LoadU(d, columns + column * count + i) : hn::Zero(d);
    };
    hn::StoreInterleaved4(byte(0), byte(1), byte(2), byte(3), d,
                          reinterpret_cast<uint8_t*>(words + i));
  }
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(JoinColumns);

}  // namespace

ScanTable::ScanTable(size_t rows, size_t width)
    : rows_(rows), width_(width), bytes_(RoundUp(rows, kBlockRows) * width) {}

uint8_t& ScanTable::at(size_t row, size_t column) {
  return bytes_[TableView{bytes_.data(), rows_, width_}.Place(row, column)];
}

void ScanTable::LookUp(std::span<const Secret<uint32_t>> queries,
                       std::span<SecretByte> columns) const {
  Check(queries.size() % kScanQueries == 0 && columns.size() >= width_ * queries.size());
  const TableView table{bytes_.data(), rows_, width_};
  for (size_t first = 0; first < queries.size(); first += kMaxSortedQueries) {
    const size_t count = std::min(kMaxSortedQueries, queries.size() - first);
    const auto sweep = SortingPays(table, count) ? SortedSweep : Sweep;
    sweep(table, Raw(&queries[first]), count, Raw(columns.data()) + first, queries.size());
  }
}

WordTable::WordTable(const std::vector<uint32_t>& values)
    : table_(values.size(), DivideUp(std::bit_width(std::ranges::max(values)), 8)) {
  for (size_t row = 0; row < values.size(); ++row) {
    for (size_t column = 0; column < table_.width(); ++column) {
      table_.at(row, column) = static_cast<uint8_t>(values[row] >> (8 * column));
    }
  }
}

std::vector<Secret<uint32_t>> WordTable::LookUp(std::vector<Secret<uint32_t>> queries) const {
  const size_t size = queries.size();
  queries.resize(RoundUp(size, kScanQueries));
  SecretText columns(table_.width() * std::min(kMaxSortedQueries, queries.size()));
  for (size_t first = 0; first < size; first += kMaxSortedQueries) {
    const size_t count = std::min(kMaxSortedQueries, queries.size() - first);
    table_.LookUp(std::span(queries).subspan(first, count), columns);
    HWY_DYNAMIC_DISPATCH(JoinColumns)
    (Raw(columns.data()), table_.width(), count, Raw(&queries[first]));
  }
  queries.resize(size);
  return queries;
}

}  // namespace sordino::ct
#endif
