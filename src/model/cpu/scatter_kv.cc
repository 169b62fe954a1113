// Stores KV at secret positions: each row is offered to every slot, and masks decide which takes
// it.
#include <algorithm>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/scatter_kv.cc"
#include "base/simd.h"
#include "model/cpu/head-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

// Rows that visit each page together. They are rounded first, each into a page of its own.
constexpr size_t kStepRows = 8;

using Masks = Ints[kStepRows];

// Lays source(row) over a vector of words, wherever that row's mask is set.
template <typename Source>
HWY_INLINE void Overlay(const Masks& masks, const Source& source, void* words) {
  Ints result = LoadWords(words);
#pragma GCC unroll 8
  for (size_t row = 0; row < kStepRows; ++row) {
    result = hn::BitwiseIfThenElse(masks[row], source(row), result);
  }
  hn::Store(result, kI, static_cast<int32_t*>(words));
}

// Each of `rows` has its key in slot 0, and its value in every slot of the first word.
template <typename T>
void OverlayPage(HeadPage* const (&rows)[kStepRows], const int32_t (&positions)[kStepRows],
                 size_t first_position, const KvPages& store, HeadPage& page) {
  constexpr size_t kPerWord = KvFormat<T>::kPerWord;
  const size_t head_words = store.head_words();
  Masks masks;
  for (size_t slot = 0; slot < kPageTokens; slot += kLanes) {
    const Ints here = hn::Iota(kI, static_cast<int32_t>(first_position + slot));
#pragma GCC unroll 8
    for (size_t row = 0; row < kStepRows; ++row) {
      masks[row] = hn::VecFromMask(kI, hn::Eq(here, hn::Set(kI, positions[row])));
      Pin(masks[row]);
    }
    // The scales and the keys are all runs of a word for each slot.
    const auto* keys_end = page.Values(head_words);
    for (size_t word = 0; reinterpret_cast<uint32_t*>(&page) + word < keys_end;
         word += kPageTokens) {
      Overlay(
          masks,
          [&](size_t row)
              HWY_ATTR { return BroadcastWord(reinterpret_cast<uint32_t*>(rows[row]) + word); },
          reinterpret_cast<uint32_t*>(&page) + word + slot);
    }
  }
  for (size_t slot = 0; slot < kPageTokens; slot += kPerWord) {
#pragma GCC unroll 8
    for (size_t row = 0; row < kStepRows; ++row) {
      // On x86 a shift by 32 or more leaves nothing, as does a negative one.
      const auto shift =
          static_cast<uint32_t>(positions[row] - first_position - slot) * 8 * sizeof(T);
      const hn::RebindToUnsigned<IntTag> unsigned_tag;
      const auto shifts = hn::Set(unsigned_tag, static_cast<uint32_t>(shift));
      const auto element = hn::Set(unsigned_tag, (1U << 8 * sizeof(T)) - 1);
      masks[row] = hn::BitCast(kI, hn::Shl(element, shifts));
      Pin(masks[row]);
    }
    uint32_t* values = page.Values(head_words) + slot / kPerWord * store.width();
    for (size_t i = 0; i < store.width(); i += kLanes) {
      Overlay(
          masks, [&](size_t row) HWY_ATTR { return LoadWords(rows[row]->Values(head_words) + i); },
          values + i);
    }
  }
}

}  // namespace

void ScatterRows(Workers& workers, const AttentionLayer& layer, const Batch& batch,
                 const SequenceRows& sequence, size_t first_row, const Rotations& rotations,
                 const CpuTensor& qkv, KvPages& store) {
  const KvShape& shape = store.shape();
  const size_t first_page = sequence.first_hidden / kPageTokens;
  const size_t end_page = batch.positions[first_row] / kPageTokens + 1;
  char* scratch = workers.Scratch<char>(workers.threads() * kStepRows * store.head_bytes());
  workers.Run(shape.kv_heads, [&](size_t kv_head, size_t worker) {
    WithElement(store, [&]<typename T>() HWY_ATTR {
      Head<T> head(store);
      for (size_t first = 0; first < sequence.rows; first += kStepRows) {
        HeadPage* rows[kStepRows];
        int32_t positions[kStepRows];
        for (size_t i = 0; i < kStepRows; ++i) {
          // The last row fills the step.
          const size_t index = std::min(first + i, sequence.rows - 1);
          const float* key =
              qkv.Row(first_row + index) + (layer.query_heads + kv_head) * shape.head_size;
          rows[i] =
              reinterpret_cast<HeadPage*>(scratch + (worker * kStepRows + i) * store.head_bytes());
          positions[i] = static_cast<int32_t>(sequence.hidden_positions[index].raw());
          head.Load(key, layer.key_norm, rotations, first_row + index);
          head.StoreKey(*rows[i], 0);
          head.Load(key + shape.kv_heads * shape.head_size);
          for (size_t slot = 0; slot < KvFormat<T>::kPerWord; ++slot)
            head.StoreValue(*rows[i], slot);
        }
        for (size_t page = first_page; page < end_page; ++page) {
          OverlayPage<T>(rows, positions, page * kPageTokens, store,
                         *store.At(sequence.pages[page], layer.index, kv_head));
        }
      }
    });
  });
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(ScatterRows);

void ScatterKv(Workers& workers, const AttentionLayer& layer, const Batch& batch,
               const SequenceRows& sequence, size_t first_row, const Rotations& rotations,
               const CpuTensor& qkv, KvPages& store) {
  HWY_DYNAMIC_DISPATCH(ScatterRows)(workers, layer, batch, sequence, first_row, rotations, qkv,
                                    store);
}

}  // namespace sordino::cpu
#endif
