#include "oblivious/sorted_sweep.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "oblivious/mask.h"
#include "oblivious/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oblivious/sorted_sweep.cc"
#include "base/simd.h"
#include "oblivious/byte_sorter-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::ct::HWY_NAMESPACE {

// AVX-512 sweeps eleven times as fast, but sorts and reads little faster.
constexpr bool kEverPays = HWY_TARGET > HWY_AVX3_DL;
// Rough costs in cycles: a query meeting a table byte, reading a byte under a mask, and sorting
// one.
constexpr double kSweepCycles = 1.0 / 800;
constexpr double kReadCycles = 1.0 / 32;
constexpr double kSortCycles = 1.3;
constexpr size_t kBatchUnit = 2 * kLanes;
constexpr size_t kMaxParts = 64;  // Batches or chunks.
constexpr size_t kMaxRows = 1 << 19;
constexpr size_t kItemBytes = ByteSorter::kItemBytes;  // A query's chunk, and its row there.

struct Plan {
  size_t batch_queries, batches;
  size_t chunk_rows, chunks;
  bool pays;

  size_t steps() const { return batches + chunks - 1; }
};

// Each batch costs a reading of the table, and each chunk a reading of the answers.
Plan MakePlan(const TableView& table, size_t count) {
  const auto queries = static_cast<double>(count);
  const auto table_bytes = static_cast<double>(table.rows * table.width);
  const double answer_bytes = queries * static_cast<double>(table.width + kItemBytes);
  const double plain = queries * table_bytes * kSweepCycles;
  const double sorting = (answer_bytes + 6 * queries) * kSortCycles;
  if (!kEverPays || plain < 2 * sorting || table.rows > kMaxRows) return {};
  const auto parts = [&](double bytes) {
    return std::clamp<size_t>(std::lround(std::sqrt(plain / (bytes * kReadCycles))), 1, kMaxParts);
  };
  Plan plan{};
  plan.batch_queries = RoundUp(DivideUp(count, parts(table_bytes)), kBatchUnit);
  plan.batches = DivideUp(count, plan.batch_queries);
  plan.chunk_rows = RoundUp(DivideUp(table.rows, parts(answer_bytes)), kBlockRows);
  plan.chunks = DivideUp(table.rows, plan.chunk_rows);
  const double reading = (table_bytes * static_cast<double>(plan.batches) +
                          answer_bytes * static_cast<double>(plan.chunks)) *
                         kReadCycles;
  const size_t meetings = plan.steps() * plan.batch_queries * plan.chunk_rows * table.width;
  plan.pays = plan.chunk_rows < 256 * kBlockRows &&
              sorting + reading + static_cast<double>(meetings) * kSweepCycles < plain;
  return plan;
}

bool Pays(const TableView& table, size_t count) { return MakePlan(table, count).pays; }

size_t BestCount() { return kEverPays ? kMaxSortedQueries : kMaxSortedQueries / 4; }

// Arrays under secret masks, to be added up.
class Choice {
 public:
  void Add(Mask wanted, const uint8_t* bytes, size_t size) {
    options_[count_++] = {bytes, size, wanted.Bits<uint32_t>().raw()};
  }

  // `size` is a multiple of kVectors vectors, as are the arrays' sizes. A short one adds zeros.
  template <size_t kVectors>
  void Write(uint8_t* to, size_t size) const {
    const ByteTag d;
    for (size_t at = 0; at < size; at += kVectors * kLanes) {
      Bytes sums[kVectors];
      HWY_UNROLL(8)
      for (size_t v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
      for (const Option& option : std::span(options_.data(), count_)) {
        if (at >= option.size) continue;
        const Bytes mask = hn::BitCast(d, hn::Set(hn::ScalableTag<uint32_t>(), option.mask));
        HWY_UNROLL(8)
        for (size_t v = 0; v < kVectors; ++v) {
          sums[v] = hn::OrAnd(sums[v], mask, hn::Load(d, option.bytes + at + v * kLanes));
        }
      }
      HWY_UNROLL(8)
      for (size_t v = 0; v < kVectors; ++v) hn::Store(sums[v], d, to + at + v * kLanes);
    }
  }

 private:
  struct Option {
    const uint8_t* bytes;
    size_t size;
    uint32_t mask;
  };
  std::array<Option, kMaxParts> options_;
  size_t count_ = 0;
};

// Rows that the table lacks go to the last chunk.
void SplitQueries(const uint32_t* queries, size_t count, const Plan& plan, uint8_t* items) {
  const hn::ScalableTag<uint32_t> d;
  const hn::Rebind<uint8_t, decltype(d)> narrow;
  const auto set = [&](size_t value) HWY_ATTR { return hn::Set(d, static_cast<uint32_t>(value)); };
  // Exact for the sizes that a plan allows.
  const auto reciprocal = set(DivideUp(1 << 20, plan.chunk_rows / kBlockRows));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto row = hn::Min(hn::LoadU(d, queries + i), set(plan.chunks * plan.chunk_rows - 1));
    const auto chunk = hn::ShiftRight<20>(hn::Mul(hn::ShiftRight<kBlockBits>(row), reciprocal));
    const auto rest = hn::Sub(row, hn::Mul(chunk, set(plan.chunk_rows)));
    uint8_t* item = items + i / kLanes * kLanes * kItemBytes + i % kLanes;
    hn::StoreU(hn::TruncateTo(narrow, chunk), narrow, item);
    hn::StoreU(hn::TruncateTo(narrow, rest), narrow, item + kLanes);
    hn::StoreU(hn::TruncateTo(narrow, hn::ShiftRight<8>(rest)), narrow, item + 2 * kLanes);
  }
}

class Staircase {
 public:
  // `items` are sorted, and padded to whole batches.
  Staircase(const TableView& table, const Plan& plan, const uint8_t* items)
      : table_(table),
        plan_(plan),
        items_(items),
        batch_(Scratch<uint8_t>(plan.batch_queries * kItemBytes)),
        rows_(Scratch<uint32_t>(plan.batch_queries)),
        chunk_(Scratch<uint8_t>(plan.chunk_rows * table.width)),
        columns_(Scratch<uint8_t>(answer_bytes())) {}

  size_t answer_bytes() const { return plan_.batch_queries * table_.width; }

  // A batch meets the chunks from that of its first query to that of the next batch's.
  Mask Meet(size_t batch, size_t chunk) const {
    const auto start = [&](size_t b) -> SecretByte {
      if (b == 0) return 0;
      return b == plan_.batches ? plan_.chunks - 1 : items_[b * plan_.batch_queries * kItemBytes];
    };
    return InRange(SecretByte(chunk), start(batch), start(batch + 1));
  }

  // Writes the answers of the step's batch as rows, with zeros for the queries of other chunks.
  void Step(size_t step, uint8_t* answers) {
    const ByteTag d;
    const SecretByte chunk = Fetch(step);
    const size_t count = plan_.batch_queries;
    for (size_t i = 0; i < count; i += kLanes) {
      const uint8_t* item = &batch_[i * kItemBytes];
      hn::StoreInterleaved4(hn::Load(d, item + kLanes), hn::Load(d, item + 2 * kLanes), hn::Zero(d),
                            hn::Zero(d), d, reinterpret_cast<uint8_t*>(&rows_[i]));
    }
    Sweep(chunk_view(), rows_.get(), count, columns_.get(), count);
    for (size_t i = 0; i < count; i += kLanes) {
      const auto here = hn::Eq(hn::Load(d, &batch_[i * kItemBytes]), hn::Set(d, chunk.raw()));
      Bytes mask = hn::VecFromMask(d, here);
      asm("" : "+v"(mask.raw));  // Or it would become a mask on the loads.
      const uint8_t* column = &columns_[i];
      for (size_t k = table_.width; k > 0; --k, column += count, answers += kLanes) {
        hn::Store(hn::And(mask, hn::Load(d, column)), d, answers);
      }
    }
  }

 private:
  TableView chunk_view() const { return {chunk_.get(), plan_.chunk_rows, table_.width}; }

  // Copies the step's batch and chunk, and returns the chunk's number.
  SecretByte Fetch(size_t step) {
    const size_t first = step - std::min(step, plan_.chunks - 1);
    const size_t end = std::min(step + 1, plan_.batches);
    const size_t batch_bytes = plan_.batch_queries * kItemBytes;
    std::array<Mask, kMaxParts> meets;
    SecretByte number;
    Choice batches;
    for (size_t b = first; b < end; ++b) {
      meets[b] = Meet(b, step - b);
      number |= SecretByte(step - b) & meets[b].Bits<uint8_t>();
      batches.Add(meets[b], items_ + b * batch_bytes, batch_bytes);
    }
    batches.Write<2 * kItemBytes>(batch_.get(), batch_bytes);
    for (size_t column = 0; column < table_.width; column += kGroupColumns) {
      const size_t columns = table_.GroupColumns(column);
      Choice chunks;
      for (size_t b = first; b < end; ++b) {
        const size_t row = (step - b) * plan_.chunk_rows;
        const size_t rows = std::min(plan_.chunk_rows, RoundUp(table_.rows, kBlockRows) - row);
        chunks.Add(meets[b], table_.bytes + table_.Place(row, column), rows * columns);
      }
      uint8_t* to = &chunk_[chunk_view().Place(0, column)];
      if (columns % 2 == 0) {
        chunks.Write<2 * kBlockRows / kLanes>(to, plan_.chunk_rows * columns);
      } else {
        chunks.Write<kBlockRows / kLanes>(to, plan_.chunk_rows * columns);
      }
    }
    return number;
  }

  const TableView& table_;
  const Plan& plan_;
  const uint8_t* items_;
  ScratchArray<uint8_t> batch_;
  ScratchArray<uint32_t> rows_;
  ScratchArray<uint8_t> chunk_;
  ScratchArray<uint8_t> columns_;
};

void SweepSorted(const TableView& table, const uint32_t* queries, size_t count, uint8_t* columns,
                 size_t stride) {
  const Plan plan = MakePlan(table, count);
  const size_t item_bytes = plan.batches * plan.batch_queries * kItemBytes;
  const auto items = Scratch<uint8_t>(item_bytes);
  SplitQueries(queries, count, plan, items.get());
  std::fill(&items[count * kItemBytes], &items[item_bytes], 0);
  const ByteSorter sorter(items.get(), count / kLanes);

  Staircase staircase(table, plan, items.get());
  const size_t size = staircase.answer_bytes();
  const auto answers = Scratch<uint8_t>(plan.steps() * size);
  for (size_t step = 0; step < plan.steps(); ++step) staircase.Step(step, &answers[step * size]);
  // A batch's answers replace those of the first step that it could have been in.
  for (size_t batch = 0; batch < plan.batches; ++batch) {
    Choice steps;
    for (size_t chunk = 0; chunk < plan.chunks; ++chunk) {
      steps.Add(staircase.Meet(batch, chunk), &answers[(batch + chunk) * size], size);
    }
    if (size % (8 * kLanes) == 0) {
      steps.Write<8>(&answers[batch * size], size);
    } else {
      steps.Write<kBatchUnit / kLanes>(&answers[batch * size], size);
    }
  }

  sorter.Unsort(answers.get(), table.width);
  const ByteTag d;
  for (size_t k = 0, width = table.width; k < width; ++k) {
    const uint8_t* column = &answers[k * kLanes];
    for (size_t i = 0; i < count; i += kLanes) {
      hn::StoreU(hn::Load(d, column + i * width), d, columns + k * stride + i);
    }
  }
}

}  // namespace sordino::ct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::ct {
namespace {

HWY_EXPORT(BestCount);
HWY_EXPORT(Pays);
HWY_EXPORT(SweepSorted);

}  // namespace

size_t BestQueryCount() { return HWY_DYNAMIC_DISPATCH(BestCount)(); }

bool SortingPays(const TableView& table, size_t count) {
  return HWY_DYNAMIC_DISPATCH(Pays)(table, count);
}

void SortedSweep(const TableView& table, const uint32_t* queries, size_t count, uint8_t* columns,
                 size_t stride) {
  HWY_DYNAMIC_DISPATCH(SweepSorted)(table, queries, count, columns, stride);
}

}  // namespace sordino::ct
#endif
