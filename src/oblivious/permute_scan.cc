#include "oblivious/permute_scan.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/numbers.h"
#include "base/result.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/permute_scan.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;
constexpr size_t kLanes = hn::MaxLanes(ByteTag());

// Columns lie in groups of kGroupColumns, and a group in blocks of kBlockRows rows, column after
// column, so that a sweep reads straight through memory.
constexpr size_t kGroupColumns = 6;
constexpr size_t kBlockRows = 128;

constexpr size_t PlaceInGroup(size_t row, size_t group_columns) {
  return row / kBlockRows * kBlockRows * group_columns + row % kBlockRows;
}

// A window is as many rows of a column as one instruction can choose from. A Selector says which
// queries lie in a window, and where. Take() adds the window's answers to `found`.
#if HWY_TARGET <= HWY_AVX3_DL
constexpr int kWindowBits = 7;
constexpr size_t kTileVectors = 4;
using Selector = hn::Mask<ByteTag>;

// A lane holds its offset until the answer replaces it, which makes Take() one instruction.
HWY_INLINE Bytes NothingFound(Bytes offsets) { return offsets; }
HWY_INLINE Selector Aim(hn::Mask<ByteTag> hit, Bytes /*offsets*/) { return hit; }
HWY_INLINE Bytes Take(const uint8_t* window, Selector hit, Bytes found) {
  const Bytes low = hn::Load(ByteTag(), window);
  const Bytes high = hn::Load(ByteTag(), window + kLanes);
  // By hand, or the compiler would put the mask on a memory operand.
  asm("vpermi2b %2, %1, %0%{%3%}" : "+v"(found.raw) : "v"(low.raw), "v"(high.raw), "Yk"(hit.raw));
  return found;
}
#else
// SSE2 has no byte permute, and Highway's stand-in indexes memory.
constexpr int kWindowBits = HWY_TARGET == HWY_SSE2 ? 0 : 4;
constexpr size_t kTileVectors = 2;
using Selector = Bytes;  // Negative where the query lies elsewhere.

HWY_INLINE Bytes NothingFound(Bytes /*offsets*/) { return hn::Zero(ByteTag()); }
HWY_INLINE Selector Aim(hn::Mask<ByteTag> hit, Bytes offsets) {
  return hn::Xor(hn::Not(offsets), hn::VecFromMask(ByteTag(), hit));
}
HWY_INLINE Bytes Take(const uint8_t* window, Selector selector, Bytes found) {
  const ByteTag d;
  if constexpr (kWindowBits == 0) return hn::Or(found, hn::AndNot(selector, hn::Set(d, *window)));
  return hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(d, window), selector));
}
#endif

constexpr size_t kWindowRows = size_t{1} << kWindowBits;
// A stretch has few enough windows for a byte to name them.
constexpr size_t kStretchRows = 128 * kWindowRows;
constexpr size_t kPassQueries = 1024;
constexpr size_t kPrefetchBytes = 4096;

// Up to kPassQueries queries, against one stretch of the table.
struct Pass {
  alignas(kMaxVectorBytes) std::array<uint8_t, kPassQueries> offsets;
  alignas(kMaxVectorBytes) std::array<uint8_t, kPassQueries> windows;  // 255 if elsewhere.
  size_t queries;
  size_t first_row;
  size_t end_row;
};

template <typename Query>
void Locate(const Query* queries, Pass& pass) {
  const hn::ScalableTag<Query> d;
  const hn::Rebind<uint8_t, decltype(d)> narrow;
  const auto first_row = hn::Set(d, static_cast<Query>(pass.first_row));
  const auto store = [&](auto lanes, uint8_t* to) HWY_ATTR {
    if constexpr (sizeof(Query) == 1) {
      hn::Store(lanes, d, to);
    } else {
      hn::Store(hn::U8FromU32(lanes), narrow, to);
    }
  };
  for (size_t i = 0, count = pass.queries; i < count; i += hn::Lanes(d)) {
    const auto row = hn::Sub(hn::LoadU(d, queries + i), first_row);
    store(hn::And(row, hn::Set(d, kWindowRows - 1)), &pass.offsets[i]);
    store(hn::Min(hn::ShiftRight<kWindowBits>(row), hn::Set(d, 255)), &pass.windows[i]);
  }
}

// A tile of kVectors by kColumns answers stays in registers while the stretch goes by.
template <size_t kVectors, size_t kColumns>
HWY_INLINE void SweepTile(const uint8_t* group, const Pass& pass, size_t first, uint8_t* columns,
                          size_t stride) {
  const ByteTag d;
  const auto offsets = [&](size_t v)
                           HWY_ATTR { return hn::Load(d, &pass.offsets[first + v * kLanes]); };
  const auto answer = [&](size_t k) {
    return columns + k / kVectors * stride + first + k % kVectors * kLanes;
  };
  Bytes found[kVectors * kColumns];
  HWY_UNROLL(32)
  for (size_t k = 0; k < kVectors * kColumns; ++k) {
    found[k] = pass.first_row == 0 ? NothingFound(offsets(k % kVectors)) : hn::LoadU(d, answer(k));
  }
  Bytes window = hn::Zero(d);
  for (size_t row = pass.first_row; row < pass.end_row; row += kWindowRows) {
    const uint8_t* bytes = group + PlaceInGroup(row, kColumns);
    if (kWindowRows == kBlockRows && first == 0) {
      HWY_UNROLL(12)
      for (size_t at = 0; at < kColumns * kBlockRows; at += kMaxVectorBytes) {
        __builtin_prefetch(bytes + kPrefetchBytes + at);
      }
    }
    Selector selectors[kVectors];
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      const Bytes windows = hn::Load(d, &pass.windows[first + v * kLanes]);
      selectors[v] = Aim(hn::Eq(windows, window), offsets(v));
    }
    HWY_UNROLL(32)
    for (size_t k = 0; k < kVectors * kColumns; ++k) {
      found[k] = Take(bytes + k / kVectors * kBlockRows, selectors[k % kVectors], found[k]);
    }
    window = hn::Add(window, hn::Set(d, 1));
  }
  HWY_UNROLL(32)
  for (size_t k = 0; k < kVectors * kColumns; ++k) hn::StoreU(found[k], d, answer(k));
}

template <size_t kColumns>
void Sweep(const uint8_t* group, const Pass& pass, uint8_t* columns, size_t stride) {
  constexpr size_t kTileQueries = kTileVectors * kLanes;
  size_t first = 0;
  for (; first + kTileQueries <= pass.queries; first += kTileQueries) {
    SweepTile<kTileVectors, kColumns>(group, pass, first, columns, stride);
  }
  if constexpr (kTileQueries > kScanQueries) {
    for (; first < pass.queries; first += kLanes) {
      SweepTile<1, kColumns>(group, pass, first, columns, stride);
    }
  }
}

template <typename Query>
void Scan(const uint8_t* table, size_t rows, size_t width, const Query* queries, size_t count,
          uint8_t* columns) {
  static constexpr std::array kSweeps = {Sweep<1>, Sweep<2>, Sweep<3>,
                                         Sweep<4>, Sweep<5>, Sweep<kGroupColumns>};
  Pass pass;
  for (size_t first = 0; first < count; first += kPassQueries) {
    pass.queries = std::min(kPassQueries, count - first);
    for (pass.first_row = 0; pass.first_row < rows; pass.first_row += kStretchRows) {
      pass.end_row = std::min(pass.first_row + kStretchRows, rows);
      Locate(queries + first, pass);
      for (size_t column = 0; column < width; column += kGroupColumns) {
        kSweeps[std::min(kGroupColumns, width - column) - 1](
            table + column * RoundUp(rows, kBlockRows), pass, columns + column * count + first,
            count);
      }
    }
  }
}

void JoinColumns(const uint8_t* columns, size_t width, size_t count, uint32_t* words) {
  const ByteTag d;
  for (size_t i = 0; i < count; i += kLanes) {
    const auto byte = [&](size_t column) HWY_ATTR {
      return column < width ? hn::Load(d, columns + column * count + i) : hn::Zero(d);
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

using HWY_NAMESPACE::kBlockRows;
using HWY_NAMESPACE::kGroupColumns;
using HWY_NAMESPACE::kPassQueries;
using HWY_NAMESPACE::PlaceInGroup;

HWY_EXPORT(JoinColumns);

}  // namespace

ScanTable::ScanTable(size_t rows, size_t width)
    : rows_(rows), width_(width), bytes_(RoundUp(rows, kBlockRows) * width) {}

uint8_t& ScanTable::at(size_t row, size_t column) {
  const size_t first = column - column % kGroupColumns;
  return bytes_[first * RoundUp(rows_, kBlockRows) + (column - first) * kBlockRows +
                PlaceInGroup(row, std::min(kGroupColumns, width_ - first))];
}

void ScanTable::LookUp(std::span<const Secret<uint32_t>> queries,
                       std::span<SecretByte> columns) const {
  Check(queries.size() % kScanQueries == 0 && columns.size() >= width_ * queries.size());
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(Scan<uint32_t>)
  (bytes_.data(), rows_, width_, Raw(queries.data()), queries.size(), Raw(columns.data()));
}

void ScanTable::LookUp(SecretView queries, std::span<SecretByte> columns) const {
  Check(queries.size() % kScanQueries == 0 && columns.size() >= width_ * queries.size());
  Check(rows_ <= kMaxByteRows);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(Scan<uint8_t>)
  (bytes_.data(), rows_, width_, Raw(queries.data()), queries.size(), Raw(columns.data()));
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
  alignas(kMaxVectorBytes) std::array<SecretByte, sizeof(uint32_t) * kPassQueries> columns;
  for (size_t first = 0; first < size; first += kPassQueries) {
    const size_t count = std::min(kPassQueries, queries.size() - first);
    table_.LookUp(std::span(queries).subspan(first, count), columns);
    HWY_DYNAMIC_DISPATCH(JoinColumns)
    (Raw(columns.data()), table_.width(), count, Raw(&queries[first]));
  }
  queries.resize(size);
  return queries;
}

}  // namespace sordino::ct
#endif
