#include <algorithm>
#include <array>
#include <mutex>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/attend.cc"
#include "base/simd.h"
#include "model/cpu/attention_task-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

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

template <typename T>
void RunTask(const AttentionLayer& layer, const Batch& batch, const Rotations& rotations,
             const CpuTensor& qkv, const KvPages& store, const Task& task, CpuTensor& out) {
  const size_t head_size = store.shape().head_size;
  std::array<Query, kTaskQueries> storage;
  const auto queries = std::span(storage).first(task.queries);
  HWY_ALIGN float totals[kTaskQueries * kMaxHeadSize];
  std::fill_n(totals, queries.size() * store.width(), 0.0F);
  std::array<float*, kTaskQueries> results;

  for (size_t i = 0; i < queries.size(); ++i) {
    results[i] = out.Row(task.RowOf(i)) + task.HeadOf(i) * head_size;
    PrefetchBytes(results[i], head_size * sizeof(float));
    queries[i].totals = totals + i * store.width();
  }
  LoadQueries<T>(layer, batch, rotations, qkv, store, task, queries);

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
  RunTasks(workers, layer, batch, store, [&]<typename T>(const Task& task) {
    RunTask<T>(layer, batch, rotations, qkv, store, task, out);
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
