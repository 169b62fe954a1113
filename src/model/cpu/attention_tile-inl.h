// One step of a running softmax: a few queries, over one block of keys.
//
// Queries never meet, blocks lie at fixed positions, and a key that a query may not see changes
// nothing for it. So a query's result does not depend on which others share its tile, and one
// kernel serves prefill and decode.
//
// A value's scale is added to its key's score as a logarithm. One maximum then serves both to
// keep the softmax in range and to round the weights.
#if defined(SORDINO_ATTENTION_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_ATTENTION_TILE_INL_H
#undef SORDINO_ATTENTION_TILE_INL_H
#else
#define SORDINO_ATTENTION_TILE_INL_H
#endif

#include <algorithm>
#include <span>

#include "model/cpu/head-inl.h"
#include "model/cpu/outer_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// As many as the registers hold sums for.
constexpr size_t kTileQueries = 6;
constexpr size_t kTileVectors = kLanes == 16 ? 4 : 2;
constexpr float kNoScore = -1e30F;

struct Query {
  HWY_ALIGN uint32_t words[kMaxHeadSize / 2];
  Floats denominator;  // In parts, one in each lane.
  float* totals;       // The weighted sum of values: [width].
  SpanScale rounding;  // Its scale leads from a product to a power of two.
  float highest;       // Of the scores so far. Totals and denominator are relative to it.
  // It sees the keys from `first_seen` to `last_seen`, which may be secret. Then `is_hidden` is
  // set, and `first_key` and `last_key` only bound them.
  int32_t first_seen;
  int32_t last_seen;
  bool is_hidden;
  size_t first_key;
  size_t last_key;
};

struct KeyBlock {
  size_t first_key;
  HeadPage* const* pages;  // For the whole block. Past the sequence's end they are any page.
};

template <typename T>
class AttentionTile {
 public:
  using Format = KvFormat<T>;
  static constexpr size_t kBlockKeys = Format::kBlockKeys;

  explicit AttentionTile(const KvPages& store)
      : width_(store.width()), head_words_(store.head_words()), head_bytes_(store.head_bytes()) {}

  // The queries' ranges of keys are in rising order. The pages `ahead` are fetched meanwhile.
  template <size_t kRows>
  HWY_NOINLINE void Add(Query* queries, KeyBlock block, std::span<HeadPage* const> ahead) {
    const Query& last = queries[kRows - 1];
    const size_t base = block.first_key;
    if (last.last_key < base || queries->first_key >= base + kBlockKeys) return;
    const size_t first = (std::max(queries->first_key, base) - base) / kStepKeys * kStepKeys;
    const size_t end = std::min(kBlockKeys, RoundUp(last.last_key + 1 - base, kStepKeys));
    // All the queries see all the keys from `plain` to `plain_end`.
    const size_t plain = RoundUp(std::max(last.first_key, base) - base, kStepKeys);
    const size_t plain_end = (std::max(queries->last_key + 1, base) - base) / kStepKeys * kStepKeys;
    const auto is_plain = [=](size_t key) {
      return !queries->is_hidden && key >= plain && key < plain_end;
    };

    for (size_t row = 0; row < kRows; ++row) highest_[row] = hn::Set(kF, kNoScore);
    for (size_t key = first; key < end; key += kStepKeys) {
      const size_t share = DivideUp(ahead.size() * kStepKeys, end - key);
      for (HeadPage* page : ahead.first(share)) PrefetchBytes(page, head_bytes_);
      ahead = ahead.subspan(share);
      for (size_t part = key; part < key + kStepKeys; part += kTileVectors * kLanes) {
        is_plain(key) ? Score<kRows, false>(queries, block, part)
                      : Score<kRows, true>(queries, block, part);
      }
    }

    for (size_t row = 0; row < kRows; ++row) Rebase(queries[row], row);
    Floats denominators[kRows] = {};
    for (size_t key = first; key < end; key += kStepKeys) {
      is_plain(key) ? Weigh<kRows, false>(queries, block, key, denominators)
                    : Weigh<kRows, true>(queries, block, key, denominators);
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < kRows; ++row) {
      queries[row].denominator = hn::MulAdd(denominators[row], growth_[row],
                                            hn::Mul(queries[row].denominator, decay_[row]));
    }

    size_t column = 0;
    for (; column + kTileVectors * kLanes <= width_; column += kTileVectors * kLanes) {
      Accumulate<kRows, kTileVectors>(queries, block, first, end, column);
    }
    if (column < width_) Accumulate<kRows, 2>(queries, block, first, end, column);
  }

  // For a query that has been through all its blocks: adds its attention to this block's keys.
  void Tally(const Query& query, KeyBlock block, Ints (&sums)[kBlockKeys / kLanes]) {
    const Floats unit = hn::Div(hn::Set(kF, kAttentionUnit), hn::SumOfLanes(kF, query.denominator));
    for (size_t key = 0; key < kBlockKeys; key += kTileVectors * kLanes) {
      Score<1, true>(&query, block, key);
    }
    for (size_t key = 0; key < kBlockKeys; key += kLanes) {
      const float* inverse_scales = block.pages[key / kPageTokens]->value_inverse_scales;
      const Floats weight = Exp2(hn::Sub(scores_[0][key / kLanes], hn::Set(kF, query.highest)));
      const Floats share = hn::Mul(weight, hn::Load(kF, inverse_scales + key % kPageTokens));
      sums[key / kLanes] = hn::Add(
          sums[key / kLanes], RoundedProduct(IfSeen(query, block.first_key + key, share, 0), unit));
    }
  }

  // Each query's weights of this block's keys, and the power of two that they are relative to. They
  // are valid until the next call.
  template <size_t kRows>
  void WeighBlock(const Query* queries, KeyBlock block) {
    for (size_t row = 0; row < kRows; ++row) highest_[row] = hn::Set(kF, kNoScore);
    for (size_t key = 0; key < kBlockKeys; key += kTileVectors * kLanes) {
      Score<kRows, true>(queries, block, key);
    }
    for (size_t row = 0; row < kRows; ++row) {
      highest_[row] = hn::MaxOfLanes(kF, highest_[row]);
      for (size_t key = 0; key < kBlockKeys; key += kLanes) {
        const float* inverse_scales = block.pages[key / kPageTokens]->value_inverse_scales;
        Floats& score = scores_[row][key / kLanes];
        const Floats weight = hn::Mul(Exp2<true>(hn::Sub(score, highest_[row])),
                                      hn::Load(kF, inverse_scales + key % kPageTokens));
        score = IfSeen(queries[row], block.first_key + key, weight, 0);
      }
    }
  }
  const Floats* weights(size_t row) const { return scores_[row]; }
  Floats exponent(size_t row) const { return highest_[row]; }

 private:
  static constexpr size_t kStepKeys = 4 * kLanes;

  // An unseen slot may hold anything, even another tenant's old KV.
  static HWY_INLINE Floats IfSeen(const Query& query, size_t first_key, Floats value,
                                  float otherwise) {
    const Ints keys = hn::Iota(kI, static_cast<int32_t>(first_key));
    const auto unseen = hn::Or(hn::Lt(keys, hn::Set(kI, query.first_seen)),
                               hn::Gt(keys, hn::Set(kI, query.last_seen)));
    return Choose(hn::RebindMask(kF, unseen), hn::Set(kF, otherwise), value);
  }

  template <size_t kRows, bool kMasked>
  HWY_INLINE void Score(const Query* queries, KeyBlock block, size_t key) {
    const auto page_of = [&](size_t v) { return block.pages[(key + v * kLanes) / kPageTokens]; };
    const auto slot_of = [](size_t v) { return v * kLanes % kPageTokens; };
    Ints sums[kRows][kTileVectors];
    const uint32_t* keys[kTileVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kTileVectors; ++v) {
      keys[v] = page_of(v)->Keys() + slot_of(v);
#pragma GCC unroll 6
      for (size_t row = 0; row < kRows; ++row) {
        sums[row][v] = BroadcastWord(queries[row].rounding.starts);
      }
    }
    size_t word = 0;
    do {
      Ints columns[kTileVectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < kTileVectors; ++v)
        columns[v] = LoadWords(keys[v] + word * kPageTokens);
      AddOuterProduct<Format::kIsBytes ? Words::kUnsignedBySignedBytes : Words::kShorts>(
          columns, queries->words + word, sizeof(Query), sums);
    } while (++word < head_words_);

#pragma GCC unroll 6
    for (size_t row = 0; row < kRows; ++row) {
      const Floats scale = hn::Set(kF, queries[row].rounding.scale);
      Floats highest = highest_[row];
#pragma GCC unroll 4
      for (size_t v = 0; v < kTileVectors; ++v) {
        const HeadPage& page = *page_of(v);
        const Floats product =
            hn::Mul(hn::ConvertTo(kF, sums[row][v]), hn::Load(kF, page.key_scales + slot_of(v)));
        Floats score = hn::MulAdd(product, scale, hn::Load(kF, page.value_log_scales + slot_of(v)));
        if (kMasked)
          score = IfSeen(queries[row], block.first_key + key + v * kLanes, score, kNoScore);
        highest = hn::Max(highest, score);
        scores_[row][key / kLanes + v] = score;
      }
      highest_[row] = highest;
    }
  }

  // Finds what the query's earlier sums, and this block's, are multiplied by when they are added.
  HWY_INLINE void Rebase(Query& query, size_t row) {
    const Floats earlier = hn::Set(kF, query.highest);
    highest_[row] = hn::MaxOfLanes(kF, highest_[row]);
    const Floats overall = hn::Max(earlier, highest_[row]);
    query.highest = hn::GetLane(overall);
    decay_[row] = Exp2(hn::Sub(earlier, overall));
    growth_[row] = Exp2(hn::Sub(highest_[row], overall));
  }

  template <size_t kRows, bool kMasked>
  HWY_INLINE void Weigh(const Query* queries, KeyBlock block, size_t key,
                        Floats (&denominators)[kRows]) {
    using Weight = std::conditional_t<Format::kIsBytes, uint8_t, T>;
    Floats inverse_scales[4];
#pragma GCC unroll 4
    for (size_t v = 0; v < 4; ++v) {
      const HeadPage& page = *block.pages[(key + v * kLanes) / kPageTokens];
      inverse_scales[v] = hn::Load(kF, page.value_inverse_scales + v * kLanes % kPageTokens);
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < kRows; ++row) {
      Ints rounded[4];
#pragma GCC unroll 4
      for (size_t v = 0; v < 4; ++v) {
        Floats weight =
            Exp2<Format::kIsBytes>(hn::Sub(scores_[row][key / kLanes + v], highest_[row]));
        Floats inverse_scale = inverse_scales[v];
        if constexpr (kMasked) {
          weight = IfSeen(queries[row], block.first_key + key + v * kLanes, weight, 0);
          inverse_scale =
              IfSeen(queries[row], block.first_key + key + v * kLanes, inverse_scale, 0);
        }
        denominators[row] = hn::MulAdd(weight, inverse_scale, denominators[row]);
        rounded[v] = RoundedProduct(weight, hn::Set(kF, Format::kMaxWeight));
      }
#pragma GCC unroll 2
      for (size_t v = 0; v < 4; v += Format::kPerWord) {
        hn::Store(Narrow<Weight>(rounded + v), hn::ScalableTag<Weight>(),
                  reinterpret_cast<Weight*>(weights_[row]) + key + v * kLanes);
      }
    }
  }

  template <size_t kRows, size_t kVectors>
  HWY_INLINE void Accumulate(Query* queries, KeyBlock block, size_t first, size_t end,
                             size_t column) {
    constexpr size_t kPageWords = kPageTokens / Format::kPerWord;
    const size_t width = width_;
    Ints sums[kRows][kVectors] = {};
    size_t page = first / kPageTokens;
    do {
      const uint32_t* values = block.pages[page]->Values(head_words_) + column;
#pragma GCC unroll 8
      for (size_t word = 0; word < kPageWords; ++word, values += width) {
        Ints columns[kVectors];
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) columns[v] = LoadWords(values + v * kLanes);
        AddOuterProduct<Format::kIsBytes ? Words::kSignedByUnsignedBytes : Words::kShorts>(
            columns, &weights_[0][page * kPageWords + word], sizeof weights_[0], sums);
      }
    } while (++page < end / kPageTokens);
#pragma GCC unroll 6
    for (size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        float* totals = queries[row].totals + column + v * kLanes;
        const Floats earlier = hn::Mul(hn::Load(kF, totals), decay_[row]);
        hn::Store(hn::MulAdd(hn::ConvertTo(kF, sums[row][v]), growth_[row], earlier), kF, totals);
      }
    }
  }

  Floats scores_[kTileQueries][kBlockKeys / kLanes];
  HWY_ALIGN uint32_t weights_[kTileQueries][kBlockKeys / Format::kPerWord];
  Floats highest_[kTileQueries];  // Of this block's scores.
  Floats decay_[kTileQueries];
  Floats growth_[kTileQueries];
  size_t width_;
  size_t head_words_;
  size_t head_bytes_;
};

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
