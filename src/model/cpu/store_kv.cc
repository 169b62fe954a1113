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
namespace {

// A token's value is every second element from here.
int16_t* ValueOf(const HeadPage& page, size_t slot, size_t width) {
  return page.values + slot / 2 * 2 * width + slot % 2;
}

}  // namespace

void StoreRow(const AttentionLayer& layer, const Rotations& rotations, size_t row, float* qkv,
              PageId page_id, size_t slot, KvPages& store) {
  const KvShape& shape = store.shape();
  const size_t width = store.width();
  Head head(store);
  for (size_t i = 0; i < layer.query_heads; ++i, qkv += shape.head_size) {
    head.Load(qkv);
    if (layer.query_norm) head.Normalize(*layer.query_norm);
    head.Rotate(rotations, row);
    head.Store(qkv);
  }
  for (size_t i = 0; i < shape.kv_heads; ++i, qkv += shape.head_size) {
    const HeadPage page = store.At(page_id, layer.index, i);
    head.Load(qkv);
    if (layer.key_norm) head.Normalize(*layer.key_norm);
    head.Rotate(rotations, row);
    page.key_scales[slot] = head.Quantize(page.keys + slot * width);

    int16_t rounded[kMaxHeadSize];
    head.Load(qkv + shape.kv_heads * shape.head_size);
    page.value_scales[slot] = head.Quantize(rounded);
    int16_t* value = ValueOf(page, slot, width);
    for (size_t j = 0; j < width; ++j) value[2 * j] = rounded[j];
  }
}

// Moves `tokens` positions, all to the same page.
void MoveToPage(KvRange from, KvRange to, size_t tokens,
                std::span<const Rotations* const> rotations, KvPages& store) {
  const size_t width = store.width();
  Head key(store);
  for (size_t layer = 0; layer < store.shape().layers; ++layer) {
    for (size_t head = 0; head < store.shape().kv_heads; ++head) {
      const HeadPage target = store.At(to.pages[to.first / kPageTokens], layer, head);
      for (size_t i = 0; i < tokens; ++i) {
        const HeadPage source = store.At(from.pages[(from.first + i) / kPageTokens], layer, head);
        const size_t from_slot = (from.first + i) % kPageTokens;
        const size_t to_slot = (to.first + i) % kPageTokens;
        key.Load(source.keys + from_slot * width, source.key_scales[from_slot]);
        key.Rotate(*rotations[layer], 0);
        target.key_scales[to_slot] = key.Quantize(target.keys + to_slot * width);

        target.value_scales[to_slot] = source.value_scales[from_slot];
        const int16_t* old_value = ValueOf(source, from_slot, width);
        int16_t* new_value = ValueOf(target, to_slot, width);
        for (size_t j = 0; j < width; ++j) new_value[2 * j] = old_value[2 * j];
      }
    }
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(StoreRow);
HWY_EXPORT(MoveToPage);

void StoreKv(Workers& workers, const AttentionLayer& layer, const Batch& batch,
             const Rotations& rotations, CpuTensor& qkv, KvPages& store) {
  std::vector<PageId> pages;
  for (const SequenceRows& sequence : batch.sequences) {
    for (size_t i = 0; i < sequence.rows; ++i) {
      pages.push_back(sequence.pages[batch.positions[pages.size()] / kPageTokens]);
    }
  }
  constexpr size_t kTaskRows = 2 * kPageTokens;
  workers.Run(DivideUp(pages.size(), kTaskRows), [&](size_t task, size_t) {
    for (size_t row = task * kTaskRows; row < std::min(pages.size(), (task + 1) * kTaskRows);
         ++row) {
      HWY_DYNAMIC_DISPATCH(StoreRow)(layer, rotations, row, qkv.Row(row), pages[row],
                                     batch.positions[row] % kPageTokens, store);
    }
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
