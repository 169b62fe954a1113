// Cuts a batch's attention into tasks. Each walks one KV head's pages once, for a few tiles.
#if defined(SORDINO_ATTENTION_TASK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_ATTENTION_TASK_INL_H
#undef SORDINO_ATTENTION_TASK_INL_H
#else
#define SORDINO_ATTENTION_TASK_INL_H
#endif

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "model/cpu/attention_tile-inl.h"
#include "model/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

constexpr size_t kTaskQueries = 8 * kTileQueries;

// A sequence's queries for one KV head are numbered by row, then by query head.
struct Task {
  const SequenceRows& sequence;
  size_t first_row;
  size_t end_row;
  size_t kv_head;
  size_t first_query;
  size_t queries;
  size_t heads_per_kv;
  std::mutex& tally;  // Guards the sums that tasks share.

  size_t RowOf(size_t query) const { return first_row + (first_query + query) / heads_per_kv; }
  size_t HeadOf(size_t query) const {
    return kv_head * heads_per_kv + (first_query + query) % heads_per_kv;
  }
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

// Which keys a row sees.
inline void SetKeys(const AttentionLayer& layer, const Batch& batch, const Task& task, size_t row,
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
void LoadQueries(const AttentionLayer& layer, const Batch& batch, const Rotations& rotations,
                 const CpuTensor& qkv, const KvPages& store, const Task& task,
                 std::span<Query> queries) {
  const size_t head_size = store.shape().head_size;
  Head<T> head(store);
  for (size_t i = 0; i < queries.size(); ++i) {
    const size_t row = task.RowOf(i);
    const size_t column = task.HeadOf(i) * head_size;
    PrefetchBytes(qkv.Row(row + 2) + column, head_size * sizeof(float));
    Query& query = queries[i];
    head.Load(qkv.Row(row) + column, layer.query_norm, rotations, row);
    query.rounding = head.template Round<Operand::kInputs>(query.words);
    query.rounding.scale *= layer.scale * kLog2E;
    query.denominator = hn::Zero(kF);
    query.highest = kNoScore;
    SetKeys(layer, batch, task, row, query);
  }
}

// Calls run.template operator()<T>(task) for each task, with the store's kind of element.
template <typename Run>
void RunTasks(Workers& workers, const AttentionLayer& layer, const Batch& batch,
              const KvPages& store, const Run& run) {
  const size_t kv_heads = store.shape().kv_heads;
  const size_t heads_per_kv = layer.query_heads / kv_heads;
  std::mutex tally;
  std::vector<Task> tasks;
  size_t first_row = 0;
  for (const SequenceRows& sequence : batch.sequences) {
    const size_t queries = sequence.rows * heads_per_kv;
    for (size_t kv_head = 0; kv_head < kv_heads; ++kv_head) {
      // The longest first, so that the threads end together.
      for (size_t i = DivideUp(queries, kTaskQueries); i-- > 0;) {
        tasks.push_back({sequence, first_row, first_row + sequence.rows, kv_head, i * kTaskQueries,
                         std::min(kTaskQueries, queries - i * kTaskQueries), heads_per_kv, tally});
      }
    }
    first_row += sequence.rows;
  }
  workers.Run(tasks.size(), [&](size_t index, size_t) {
    WithElement(store, [&]<typename T>() { run.template operator()<T>(tasks[index]); });
  });
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
