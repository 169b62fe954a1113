// Cuts a batch's attention into tasks. Each walks one KV head's pages once, for a few tiles.
#include <algorithm>
#include <array>
#include <vector>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/attend.cc"
#include "base/simd.h"
#include "model/cpu/attention_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

constexpr size_t kTaskTiles = 3;
constexpr size_t kTaskQueries = kTaskTiles * AttentionTile<2>::kQueries;

// A sequence's queries for one KV head are numbered by row, then by query head.
struct Task {
  std::span<const PageId> pages;
  size_t first_row;
  size_t kv_head;
  size_t first_query;
  size_t queries;
};

template <size_t kVectors>
void WalkPages(const AttentionLayer& layer, const Task& task, std::span<const Query> queries,
               const KvPages& store) {
  using Tile = AttentionTile<kVectors>;
  std::array<Tile, kTaskTiles> storage;
  const auto tiles = std::span(storage).first(DivideUp(queries.size(), Tile::kQueries));
  for (size_t i = 0; i < tiles.size(); ++i) {
    const auto rest = queries.subspan(i * Tile::kQueries);
    tiles[i].Start(rest.first(std::min(rest.size(), Tile::kQueries)), layer.scale, store);
  }

  const size_t end_page = queries.back().last_key / kPageTokens + 1;
  for (size_t page = queries.front().first_key / kBlockKeys * kBlockPages; page < end_page;
       page += kBlockPages) {
    // This block and the next.
    std::array<HeadPage, 2 * kBlockPages> heads;
    const size_t count = std::min(heads.size(), end_page - page);
    for (size_t i = 0; i < count; ++i) {
      heads[i] = store.At(task.pages[page + i], layer.index, task.kv_head);
    }
    const KeyBlock block{page * kPageTokens, std::span(heads).first(std::min(count, kBlockPages))};
    const auto ahead = std::span(heads).first(count).subspan(block.pages.size());
    for (Tile& tile : tiles) tile.Add(block, &tile == &tiles.back() ? ahead : ahead.first(0));
  }
  for (Tile& tile : tiles) tile.Finish(store.shape().head_size);
}

}  // namespace

void AttendBatch(Workers& workers, const AttentionLayer& layer, const Batch& batch,
                 const CpuTensor& qkv, const KvPages& store, CpuTensor& out) {
  const KvShape& shape = store.shape();
  const size_t heads_per_kv = layer.query_heads / shape.kv_heads;
  std::vector<Task> tasks;
  size_t first_row = 0;
  for (const SequenceRows& sequence : batch.sequences) {
    const size_t queries = sequence.rows * heads_per_kv;
    for (size_t kv_head = 0; kv_head < shape.kv_heads; ++kv_head) {
      // The longest first, so that the threads end together.
      for (size_t i = DivideUp(queries, kTaskQueries); i-- > 0;) {
        tasks.push_back({sequence.pages, first_row, kv_head, i * kTaskQueries,
                         std::min(kTaskQueries, queries - i * kTaskQueries)});
      }
    }
    first_row += sequence.rows;
  }

  workers.Run(tasks.size(), [&](size_t index, size_t) {
    const Task& task = tasks[index];
    std::array<Query, kTaskQueries> storage;
    const auto queries = std::span(storage).first(task.queries);
    for (size_t i = 0; i < queries.size(); ++i) {
      const size_t row = task.first_row + (task.first_query + i) / heads_per_kv;
      const size_t head = task.kv_head * heads_per_kv + (task.first_query + i) % heads_per_kv;
      const size_t position = batch.positions[row];
      const bool slides = layer.window != 0 && position >= layer.window;
      queries[i] = {qkv.Row(row) + head * shape.head_size, out.Row(row) + head * shape.head_size,
                    slides ? position + 1 - layer.window : 0, position};
    }
    if (queries.size() <= kLanes) return WalkPages<1>(layer, task, queries, store);
    WalkPages<2>(layer, task, queries, store);
  });
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(AttendBatch);

void Attend(Workers& workers, const AttentionLayer& layer, const Batch& batch, const CpuTensor& qkv,
            const KvPages& store, CpuTensor& out) {
  HWY_DYNAMIC_DISPATCH(AttendBatch)(workers, layer, batch, qkv, store, out);
}

}  // namespace sordino::cpu
#endif
