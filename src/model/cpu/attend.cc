// Cuts a batch's attention into tasks. Each walks one KV head's pages once, for a few tiles.
#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/attend.cc"
#include "base/simd.h"
#include "model/cpu/attention_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

constexpr size_t kTaskQueries = 8 * kTileQueries;

// A sequence's queries for one KV head are numbered by row, then by query head.
struct Task {
  const SequenceRows& sequence;
  size_t first_row;
  size_t end_row;
  size_t kv_head;
  size_t first_query;
  size_t queries;
  std::mutex& tally;  // Guards the sequence's attention.
};

// From `page` on. Those from `end_page` on repeat the one before.
template <size_t kPages>
std::array<HeadPage*, kPages> HeadsOf(const AttentionLayer& layer, const Task& task, size_t page,
                                      size_t end_page, const KvPages& store) {
  std::array<HeadPage*, kPages> heads;
  for (size_t i = 0; i < kPages; ++i) {
    heads[i] =
        store.At(task.sequence.pages[std::min(page + i, end_page - 1)], layer.index, task.kv_head);
  }
  return heads;
}

template <typename T>
void WalkPages(const AttentionLayer& layer, const Task& task, std::span<Query> queries,
               const KvPages& store) {
  constexpr size_t kBlockPages = KvFormat<T>::kBlockKeys / kPageTokens;
  const size_t tiles = DivideUp(queries.size(), kTileQueries);
  const size_t end_page = queries.back().last_key / kPageTokens + 1;
  AttentionTile<T> tile(store);
  for (size_t page = queries.front().first_key / kPageTokens / kBlockPages * kBlockPages;
       page < end_page; page += kBlockPages) {
    // This block and the next.
    const auto heads = HeadsOf<2 * kBlockPages>(layer, task, page, end_page, store);
    const size_t next_pages = std::clamp(end_page - page, kBlockPages, heads.size()) - kBlockPages;
    // The tiles share the fetching of the next block.
    for (size_t i = 0; i < tiles; ++i) {
      const auto ahead = std::span(heads.begin() + kBlockPages + i * next_pages / tiles,
                                   heads.begin() + kBlockPages + (i + 1) * next_pages / tiles);
      const size_t first = i * kTileQueries;
      WithRows<kTileQueries>(std::min(kTileQueries, queries.size() - first), [&]<size_t kRows>() {
        tile.template Add<kRows>(&queries[first], {page * kPageTokens, heads.data()}, ahead);
      });
    }
  }
}

template <typename T>
void TallyAttention(const AttentionLayer& layer, const Task& task, std::span<const Query> queries,
                    const KvPages& store) {
  constexpr size_t kBlockKeys = KvFormat<T>::kBlockKeys;
  const std::span attention = task.sequence.attention;
  const size_t end_page = queries.back().last_key / kPageTokens + 1;
  AttentionTile<T> tile(store);
  for (size_t first = 0; first < std::min(attention.size(), end_page * kPageTokens);
       first += kBlockKeys) {
    const auto heads =
        HeadsOf<kBlockKeys / kPageTokens>(layer, task, first / kPageTokens, end_page, store);
    Ints sums[kBlockKeys / kLanes] = {};
    for (const Query& query : queries) tile.Tally(query, {first, heads.data()}, sums);
    const std::lock_guard lock(task.tally);
    for (size_t i = 0; i < std::min(kBlockKeys, attention.size() - first); ++i) {
      attention[first + i] += reinterpret_cast<const uint32_t*>(sums)[i];
    }
  }
}

// Which keys a row sees.
void SetKeys(const AttentionLayer& layer, const Batch& batch, const Task& task, size_t row,
             Query& query) {
  const SequenceRows& sequence = task.sequence;
  const size_t position = batch.positions[row];
  query.is_hidden = !sequence.hidden_positions.empty();
  const size_t lowest = query.is_hidden ? sequence.first_hidden : position;
  query.first_key = layer.window != 0 && lowest >= layer.window ? lowest + 1 - layer.window : 0;
  query.last_key = layer.sees_later ? batch.positions[task.end_row - 1] : position;
  query.last_seen = static_cast<int32_t>(
      query.is_hidden ? sequence.hidden_positions[row - task.first_row].raw() : query.last_key);
  query.first_seen =
      layer.window == 0 ? 0 : query.last_seen + 1 - static_cast<int32_t>(layer.window);
}

template <typename T>
void RunTask(const AttentionLayer& layer, const Batch& batch, const Rotations& rotations,
             const CpuTensor& qkv, const KvPages& store, const Task& task, CpuTensor& out) {
  const size_t head_size = store.shape().head_size;
  const size_t heads_per_kv = layer.query_heads / store.shape().kv_heads;
  std::array<Query, kTaskQueries> storage;
  const auto queries = std::span(storage).first(task.queries);
  HWY_ALIGN float totals[kTaskQueries * kMaxHeadSize];
  std::fill_n(totals, queries.size() * store.width(), 0.0F);
  std::array<float*, kTaskQueries> results;

  Head<T> head(store);
  for (size_t i = 0; i < queries.size(); ++i) {
    const size_t row = task.first_row + (task.first_query + i) / heads_per_kv;
    const size_t column =
        (task.kv_head * heads_per_kv + (task.first_query + i) % heads_per_kv) * head_size;
    results[i] = out.Row(row) + column;
    PrefetchBytes(results[i], head_size * sizeof(float));
    PrefetchBytes(qkv.Row(row + 2) + column, head_size * sizeof(float));

    Query& query = queries[i];
    head.Load(qkv.Row(row) + column, layer.query_norm, rotations, row);
    query.rounding = head.template Round<Operand::kInputs>(query.words);
    query.rounding.scale *= layer.scale * kLog2E;
    query.denominator = hn::Zero(kF);
    query.totals = totals + i * store.width();
    query.highest = kNoScore;
    SetKeys(layer, batch, task, row, query);
  }

  WalkPages<T>(layer, task, queries, store);
  if (!task.sequence.attention.empty()) {
    const auto watched =
        std::ranges::lower_bound(queries, task.sequence.first_watched, {}, &Query::last_key);
    if (watched != queries.end()) TallyAttention<T>(layer, task, {watched, queries.end()}, store);
  }

  for (size_t i = 0; i < queries.size(); ++i) {
    const float factor = 1 / (hn::ReduceSum(kF, queries[i].denominator) * KvFormat<T>::kMaxWeight);
    const float* sums = queries[i].totals;
    float* result = results[i];
#pragma omp simd
    for (size_t j = 0; j < head_size; ++j) result[j] = sums[j] * factor;
  }
}

}  // namespace

void AttendBatch(Workers& workers, const AttentionLayer& layer, const Batch& batch,
                 const Rotations& rotations, const CpuTensor& qkv, const KvPages& store,
                 CpuTensor& out) {
  const KvShape& shape = store.shape();
  const size_t heads_per_kv = layer.query_heads / shape.kv_heads;
  std::mutex tally;
  std::vector<Task> tasks;
  size_t first_row = 0;
  for (const SequenceRows& sequence : batch.sequences) {
    const size_t queries = sequence.rows * heads_per_kv;
    for (size_t kv_head = 0; kv_head < shape.kv_heads; ++kv_head) {
      // The longest first, so that the threads end together.
      for (size_t i = DivideUp(queries, kTaskQueries); i-- > 0;) {
        tasks.push_back({sequence, first_row, first_row + sequence.rows, kv_head, i * kTaskQueries,
                         std::min(kTaskQueries, queries - i * kTaskQueries), tally});
      }
    }
    first_row += sequence.rows;
  }

  workers.Run(tasks.size(), [&](size_t index, size_t) {
    WithElement(store, [&]<typename T>() {
      RunTask<T>(layer, batch, rotations, qkv, store, tasks[index], out);
    });
  });
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(AttendBatch);

void Attend(Workers& workers, const AttentionLayer& layer, const Batch& batch,
            const Rotations& rotations, const CpuTensor& qkv, const KvPages& store,
            CpuTensor& out) {
  HWY_DYNAMIC_DISPATCH(AttendBatch)(workers, layer, batch, rotations, qkv, store, out);
}

}  // namespace sordino::cpu
#endif
