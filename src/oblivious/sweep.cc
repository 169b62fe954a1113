#include "oblivious/sweep.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/sweep.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;
using Hits = hn::Mask<ByteTag>;
constexpr size_t kLanes = hn::MaxLanes(ByteTag());

// A stretch has few enough blocks for a byte to name them.
constexpr size_t kStretchRows = 128 * kBlockRows;
constexpr size_t kPassQueries = 1024;
constexpr size_t kPrefetchBytes = 4096;
// The rows that a shuffle within 128 bits chooses from.
constexpr size_t kWindowRows = 16;

// Picker::Take puts the answers from one column of a block into the lanes that `hits`.
#if HWY_TARGET <= HWY_AVX3_DL
constexpr size_t kTileVectors = 4;

// A lane holds its row in the block until the answer replaces it, so one instruction does it all.
struct Picker {
  HWY_INLINE void Aim(Bytes /*offsets*/) {}
  HWY_INLINE static Bytes Take(const uint8_t* column, Hits hits, Bytes found) {
    const Bytes low = hn::Load(ByteTag(), column);
    const Bytes high = hn::Load(ByteTag(), column + kLanes);
    // By hand, or the compiler could put the mask on a memory operand.
    asm("vpermi2b %2, %1, %0%{%3%}"
        : "+v"(found.raw)
        : "v"(low.raw), "v"(high.raw), "Yk"(hits.raw));
    return found;
  }
};
#else
constexpr size_t kTileVectors = 1;

struct Picker {
  HWY_INLINE void Aim(Bytes offsets) {
    const ByteTag d;
    HWY_UNROLL(8)
    for (size_t w = 0; w < kBlockRows / kWindowRows; ++w) {
      const Bytes within = hn::Xor(offsets, hn::Set(d, static_cast<uint8_t>(w * kWindowRows)));
      windows[w] = hn::Add(within, hn::Set(d, 128 - kWindowRows));
    }
  }
  HWY_INLINE Bytes Take(const uint8_t* column, Hits hits, Bytes found) const {
    const ByteTag d;
    Bytes picked = hn::Zero(d);
    HWY_UNROLL(8)
    for (size_t w = 0; w < kBlockRows / kWindowRows; ++w) {
      const Bytes window = hn::LoadDup128(d, column + w * kWindowRows);
      picked = hn::Or(picked, hn::TableLookupBytesOr0(window, windows[w]));
      // Or the compiler would shuffle them all first, and run out of registers.
      asm volatile("" : "+x"(picked.raw));
    }
    return hn::IfThenElse(hits, picked, found);
  }

  Bytes windows[kBlockRows / kWindowRows];  // Negative where the query lies in another.
};
#endif

// Up to kPassQueries queries, against one stretch of the table.
struct Pass {
  alignas(kMaxVectorBytes) std::array<uint8_t, kPassQueries> offsets;
  alignas(kMaxVectorBytes) std::array<uint8_t, kPassQueries> blocks;  // 255 if elsewhere.
  size_t queries;
  size_t first_row;
  size_t end_row;
};

void Locate(const uint32_t* queries, Pass& pass) {
  const hn::ScalableTag<int32_t> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const hn::ScalableTag<int16_t> halves;
  const auto first_row = hn::Set(du, static_cast<uint32_t>(pass.first_row));
  const auto row = [&](size_t i) HWY_ATTR {
    const auto from_first = hn::Sub(hn::LoadU(du, queries + i), first_row);
    // Every stretch must see the same row within the block.
    const auto elsewhere = hn::Set(du, 255 * kBlockRows);
    return hn::BitCast(
        d, hn::Min(from_first, hn::OrAnd(elsewhere, from_first, hn::Set(du, kBlockRows - 1))));
  };
  for (size_t i = 0, count = pass.queries; i < count; i += kLanes) {
    const auto low = hn::OrderedDemote2To(halves, row(i), row(i + kLanes / 4));
    const auto high = hn::OrderedDemote2To(halves, row(i + kLanes / 2), row(i + 3 * kLanes / 4));
    const auto in_block = hn::Set(halves, kBlockRows - 1);
    hn::Store(hn::OrderedDemote2To(ByteTag(), hn::And(low, in_block), hn::And(high, in_block)),
              ByteTag(), &pass.offsets[i]);
    hn::Store(hn::OrderedDemote2To(ByteTag(), hn::ShiftRight<kBlockBits>(low),
                                   hn::ShiftRight<kBlockBits>(high)),
              ByteTag(), &pass.blocks[i]);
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
  Picker pickers[kVectors];
  for (size_t v = 0; v < kVectors; ++v) pickers[v].Aim(offsets(v));
  Bytes found[kVectors * kColumns];
  HWY_UNROLL(32)
  for (size_t k = 0; k < kVectors * kColumns; ++k) {
    found[k] = pass.first_row == 0 ? offsets(k % kVectors) : hn::LoadU(d, answer(k));
  }
  Bytes block = hn::Zero(d);
  const uint8_t* end = group + RoundUp(pass.end_row, kBlockRows) * kColumns;
  for (const uint8_t* bytes = group + pass.first_row * kColumns; bytes < end;
       bytes += kBlockRows * kColumns) {
    if (first == 0) {
      HWY_UNROLL(12)
      for (size_t at = 0; at < kColumns * kBlockRows; at += kMaxVectorBytes) {
        __builtin_prefetch(bytes + kPrefetchBytes + at);
      }
    }
    Hits hits[kVectors];
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      hits[v] = hn::Eq(hn::Load(d, &pass.blocks[first + v * kLanes]), block);
    }
    HWY_UNROLL(32)
    for (size_t k = 0; k < kVectors * kColumns; ++k) {
      const size_t v = k % kVectors;
      found[k] = pickers[v].Take(bytes + k / kVectors * kBlockRows, hits[v], found[k]);
    }
    block = hn::Add(block, hn::Set(d, 1));
  }
  HWY_UNROLL(32)
  for (size_t k = 0; k < kVectors * kColumns; ++k) hn::StoreU(found[k], d, answer(k));
}

template <size_t kColumns>
void SweepGroup(const uint8_t* group, const Pass& pass, uint8_t* columns, size_t stride) {
  constexpr size_t kTileQueries = kTileVectors * kLanes;
  size_t first = 0;
  for (; first + kTileQueries <= pass.queries; first += kTileQueries) {
    SweepTile<kTileVectors, kColumns>(group, pass, first, columns, stride);
  }
  if constexpr (kTileVectors > 1) {
    for (; first < pass.queries; first += kLanes) {
      SweepTile<1, kColumns>(group, pass, first, columns, stride);
    }
  }
}

void SweepAll(const TableView& table, const uint32_t* queries, size_t count, uint8_t* columns,
              size_t stride) {
  static constexpr std::array kSweeps = {SweepGroup<1>, SweepGroup<2>, SweepGroup<3>,
                                         SweepGroup<4>, SweepGroup<5>, SweepGroup<kGroupColumns>};
  Pass pass;
  for (size_t first = 0; first < count; first += kPassQueries) {
    pass.queries = std::min(kPassQueries, count - first);
    for (pass.first_row = 0; pass.first_row < table.rows; pass.first_row += kStretchRows) {
      pass.end_row = std::min(pass.first_row + kStretchRows, table.rows);
      Locate(queries + first, pass);
      for (size_t column = 0; column < table.width; column += kGroupColumns) {
        kSweeps[table.GroupColumns(column) - 1](table.bytes + table.Place(0, column), pass,
                                                columns + column * stride + first, stride);
      }
    }
  }
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(SweepAll);

}  // namespace

void Sweep(const TableView& table, const uint32_t* queries, size_t count, uint8_t* columns,
           size_t stride) {
  HWY_DYNAMIC_DISPATCH(SweepAll)(table, queries, count, columns, stride);
}

}  // namespace sordino::ct
#endif
