#include "oblivious/sorted_sweep.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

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
constexpr double kReadCycles = 1.0 / 48;
constexpr double kSortCycles = 1.3;
constexpr size_t kBatchUnit = 2 * kLanes;
constexpr size_t kMaxParts = 64;  // Batches or chunks.
constexpr size_t kMaxRows = 1 << 19;
constexpr size_t kItemBytes = ByteSorter::kItemBytes;  // A query's chunk, and its row there.

struct Plan {
  size_t batch_queries, batches;
  size_t chunk_rows, chunks;
  size_t reciprocal;  // 2^20 over the blocks of a chunk, which is exact enough to divide by.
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
  plan.reciprocal = DivideUp(1 << 20, plan.chunk_rows / kBlockRows);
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

// Arrays under secret masks, to be added up at `to`.
struct Choice {
  struct Option {
    const uint8_t* bytes;
    size_t size;  // A short one adds zeros.
    uint32_t mask;
  };

  void Add(Mask wanted, const uint8_t* bytes, size_t size) {
    options[count++] = {bytes, size, wanted.Bits<uint32_t>().raw()};
  }

  uint8_t* to = nullptr;
  std::array<Option, kMaxParts> options;
  size_t count = 0;
};

// Slice by slice, since the choices share most of their arrays.
template <size_t kVectors>
void WriteSlices(std::span<const Choice> choices, size_t size) {
  const ByteTag d;
  for (size_t at = 0; at < size; at += kVectors * kLanes) {
    for (const Choice& choice : choices) {
      Bytes sums[kVectors];
      HWY_UNROLL(12)
      for (size_t v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
      for (const Choice::Option& option : std::span(choice.options.data(), choice.count)) {
        if (at >= option.size) continue;
        const Bytes mask = hn::BitCast(d, hn::Set(hn::ScalableTag<uint32_t>(), option.mask));
        HWY_UNROLL(12)
        for (size_t v = 0; v < kVectors; ++v) {
          sums[v] = hn::OrAnd(sums[v], mask, hn::Load(d, option.bytes + at + v * kLanes));
        }
      }
      uint8_t* to = choice.to + at;
      HWY_UNROLL(12)
      for (size_t v = 0; v < kVectors; ++v) hn::Store(sums[v], d, to + v * kLanes);
    }
  }
}

// All sizes are multiples of `unit`, which is one of two vectors.
void Write(std::span<const Choice> choices, size_t size, size_t unit) {
  if (unit % (12 * kLanes) == 0) return WriteSlices<12>(choices, size);
  if (unit % (8 * kLanes) == 0) return WriteSlices<8>(choices, size);
  if (unit % (4 * kLanes) == 0) return WriteSlices<4>(choices, size);
  WriteSlices<2>(choices, size);
}

// Rows that the table lacks go to the last chunk.
void SplitQueries(const uint32_t* queries, size_t count, const Plan& plan, uint8_t* items) {
  const hn::ScalableTag<uint32_t> d;
  const hn::Rebind<uint8_t, decltype(d)> narrow;
  const auto set = [&](size_t value) HWY_ATTR { return hn::Set(d, static_cast<uint32_t>(value)); };
  const auto reciprocal = set(plan.reciprocal);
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
        batch_bytes_(plan.batch_queries * kItemBytes),
        chunk_bytes_(plan.chunk_rows * table.width),
        answer_bytes_(plan.batch_queries * table.width),
        batches_(Scratch<uint8_t>(kStepsAtOnce * batch_bytes_)),
        chunks_(Scratch<uint8_t>(kStepsAtOnce * chunk_bytes_)),
        rows_(Scratch<uint32_t>(plan.batch_queries)),
        columns_(Scratch<uint8_t>(answer_bytes_)) {}

  // The answers, in rows as the items are.
  ScratchArray<uint8_t> Climb() {
    auto answers = Scratch<uint8_t>(plan_.steps() * answer_bytes_);
    for (size_t first = 0; first < plan_.steps(); first += kStepsAtOnce) {
      const size_t count = std::min(kStepsAtOnce, plan_.steps() - first);
      const auto numbers = Fetch(first, count);
      for (size_t k = 0; k < count; ++k)
        Answer(k, numbers[k], &answers[(first + k) * answer_bytes_]);
    }
    // A batch's answers replace those of the first step that it could have been in.
    std::vector<Choice> choices(plan_.batches);
    for (size_t batch = 0; batch < plan_.batches; ++batch) {
      choices[batch].to = &answers[batch * answer_bytes_];
      for (size_t chunk = 0; chunk < plan_.chunks; ++chunk) {
        choices[batch].Add(Meet(batch, chunk), &answers[(batch + chunk) * answer_bytes_],
                           answer_bytes_);
      }
    }
    Write(choices, answer_bytes_, answer_bytes_);
    return answers;
  }

 private:
  static constexpr size_t kStepsAtOnce = 6;

  TableView Chunk(size_t k) const {
    return {&chunks_[k * chunk_bytes_], plan_.chunk_rows, table_.width};
  }

  // A batch meets the chunks from that of its first query to that of the next batch's.
  Mask Meet(size_t batch, size_t chunk) const {
    const auto start = [&](size_t b) -> SecretByte {
      if (b == 0) return 0;
      return b == plan_.batches ? plan_.chunks - 1 : items_[b * batch_bytes_];
    };
    return InRange(SecretByte(chunk), start(batch), start(batch + 1));
  }

  // Calls visit(k, batch, chunk) for each pair that step first + k could take.
  template <typename Visit>
  void ForEachPair(size_t first, size_t count, Visit visit) const {
    for (size_t step = first; step < first + count; ++step) {
      const size_t end = std::min(step + 1, plan_.batches);
      for (size_t batch = step - std::min(step, plan_.chunks - 1); batch < end; ++batch) {
        visit(step - first, batch, step - batch);
      }
    }
  }

  // Copies each step's batch and chunk, and returns the chunks' numbers.
  std::array<SecretByte, kStepsAtOnce> Fetch(size_t first, size_t count) {
    std::array<SecretByte, kStepsAtOnce> numbers;
    std::array<Choice, kStepsAtOnce> batches;
    ForEachPair(first, count, [&](size_t k, size_t batch, size_t chunk) {
      const Mask meet = Meet(batch, chunk);
      numbers[k] |= SecretByte(chunk) & meet.Bits<uint8_t>();
      batches[k].to = &batches_[k * batch_bytes_];
      batches[k].Add(meet, items_ + batch * batch_bytes_, batch_bytes_);
    });
    Write({batches.data(), count}, batch_bytes_, batch_bytes_);
    for (size_t column = 0; column < table_.width; column += kGroupColumns) {
      const size_t columns = table_.GroupColumns(column);
      std::array<Choice, kStepsAtOnce> chunks;
      ForEachPair(first, count, [&](size_t k, size_t batch, size_t chunk) {
        const size_t row = chunk * plan_.chunk_rows;
        const size_t rows = std::min(plan_.chunk_rows, RoundUp(table_.rows, kBlockRows) - row);
        chunks[k].to = &chunks_[k * chunk_bytes_ + Chunk(k).Place(0, column)];
        chunks[k].Add(Meet(batch, chunk), table_.bytes + table_.Place(row, column), rows * columns);
      });
      Write({chunks.data(), count}, plan_.chunk_rows * columns, kBlockRows * columns);
    }
    return numbers;
  }

  // For fetched pair `k`, with zeros for the queries of other chunks.
  void Answer(size_t k, SecretByte chunk, uint8_t* answers) {
    const ByteTag d;
    const uint8_t* batch = &batches_[k * batch_bytes_];
    const size_t count = plan_.batch_queries;
    for (size_t i = 0; i < count; i += kLanes) {
      const uint8_t* item = batch + i * kItemBytes;
      hn::StoreInterleaved4(hn::Load(d, item + kLanes), hn::Load(d, item + 2 * kLanes), hn::Zero(d),
                            hn::Zero(d), d, reinterpret_cast<uint8_t*>(&rows_[i]));
    }
    Sweep(Chunk(k), rows_.get(), count, columns_.get(), count);
    for (size_t i = 0; i < count; i += kLanes) {
      const auto here = hn::Eq(hn::Load(d, batch + i * kItemBytes), hn::Set(d, chunk.raw()));
      Bytes mask = hn::VecFromMask(d, here);
      asm("" : "+v"(mask.raw));  // Or it could become a mask on the loads.
      const uint8_t* column = &columns_[i];
      for (size_t left = table_.width; left > 0; --left, column += count, answers += kLanes) {
        hn::Store(hn::And(mask, hn::Load(d, column)), d, answers);
      }
    }
  }

  const TableView& table_;
  const Plan& plan_;
  const uint8_t* items_;
  size_t batch_bytes_, chunk_bytes_, answer_bytes_;
  ScratchArray<uint8_t> batches_, chunks_;  // Of the steps at hand.
  ScratchArray<uint32_t> rows_;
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
  const auto answers = Staircase(table, plan, items.get()).Climb();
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
