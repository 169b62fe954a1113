// The two ways that KV gets into a page: computed, or moved from another position.
#include <algorithm>
#include <vector>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/store_kv.cc"
#include "base/simd.h"
#include "model/cpu/head-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// Stores the rows from `first_row` to `end_row`, which all go to one page.
void StoreRows(const AttentionLayer& layer, const Batch& batch, const Rotations& rotations,
               const CpuTensor& qkv, size_t first_row, size_t end_row, PageId page_id,
               KvPages& store) {
  const KvShape& shape = store.shape();
  WithElement(store, [&]<typename T>() HWY_ATTR {
    Head<T> head(store);
    for (size_t row = first_row; row < end_row; ++row) {
      const size_t slot = batch.positions[row] % kPageTokens;
      for (size_t i = 0; i < shape.kv_heads; ++i) {
        const float* key = qkv.Row(row) + (layer.query_heads + i) * shape.head_size;
        const float* value = key + shape.kv_heads * shape.head_size;
        PrefetchBytes(key + qkv.stride(), shape.head_size * sizeof(float));
        PrefetchBytes(value + qkv.stride(), shape.head_size * sizeof(float));
        HeadPage& page = *store.At(page_id, layer.index, i);
        head.Load(key, layer.key_norm, rotations, row);
        head.StoreKey(page, slot);
        head.Load(value);
        head.StoreValue(page, slot);
      }
    }
  });
}

// Moves `tokens` positions, all to the same page.
void MoveToPage(KvRange from, KvRange to, size_t tokens,
                std::span<const Rotations* const> rotations, KvPages& store) {
  WithElement(store, [&]<typename T>() HWY_ATTR {
    Head<T> key(store);
    for (size_t layer = 0; layer < store.shape().layers; ++layer) {
      for (size_t head = 0; head < store.shape().kv_heads; ++head) {
        HeadPage& target = *store.At(to.pages[to.first / kPageTokens], layer, head);
        // The next head, of this layer or the next.
        PrefetchBytes(
            store.At(from.pages[(from.first + tokens - 1) / kPageTokens], layer, head + 1),
            store.head_bytes());
        PrefetchBytes(store.At(to.pages[to.first / kPageTokens], layer, head + 1),
                      store.head_bytes());
        for (size_t i = 0; i < tokens; ++i) {
          HeadPage& source = *store.At(from.pages[(from.first + i) / kPageTokens], layer, head);
          const size_t from_slot = (from.first + i) % kPageTokens;
          const size_t to_slot = (to.first + i) % kPageTokens;
          key.LoadKey(source, from_slot);
          key.Rotate(*rotations[layer], 0);
          key.StoreKey(target, to_slot);
          key.CopyValue(source, from_slot, target, to_slot);
        }
      }
    }
  });
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(StoreRows);
HWY_EXPORT(MoveToPage);

void StoreKv(Workers& workers, const AttentionLayer& layer, const Batch& batch,
             const Rotations& rotations, const CpuTensor& qkv, KvPages& store) {
  struct Task {
    PageId page;
    size_t first_row;
    size_t end_row;
  };
  std::vector<Task> tasks;
  size_t row = 0;
  for (const SequenceRows& sequence : batch.sequences) {
    if (!sequence.hidden_positions.empty()) {
      ScatterKv(workers, layer, batch, sequence, row, rotations, qkv, store);
      row += sequence.rows;
      continue;
    }
    for (size_t i = 0; i < sequence.rows; ++i) {
      const PageId page = sequence.pages[batch.positions[row] / kPageTokens];
      if (tasks.empty() || tasks.back().page != page) tasks.push_back({page, row, row});
      tasks.back().end_row = ++row;
    }
  }
  workers.Run(tasks.size(), [&](size_t index, size_t) {
    const Task& task = tasks[index];
    HWY_DYNAMIC_DISPATCH(StoreRows)(layer, batch, rotations, qkv, task.first_row, task.end_row,
                                    task.page, store);
  });
}

void MoveKv(Workers& workers, KvRange from, KvRange to, size_t tokens,
            std::span<const Rotations* const> rotations, KvPages& store) {
  const size_t first_page = to.first / kPageTokens;
  const size_t end = to.first + tokens;
  workers.Run(DivideUp(end, kPageTokens) - first_page, [&](size_t task, size_t) {
    const size_t first = std::max(to.first, (first_page + task) * kPageTokens);
    const size_t count = std::min(end, (first_page + task + 1) * kPageTokens) - first;
    HWY_DYNAMIC_DISPATCH(MoveToPage)(KvRange{from.pages, from.first + first - to.first},
                                     KvRange{to.pages, first}, count, rotations, store);
  });
}

}  // namespace sordino::cpu
#endif
