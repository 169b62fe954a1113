// Attention for a tile of queries, one in each lane, over one block of keys at a time.
//
// Lanes never meet, blocks lie at fixed positions, and a key that a lane may not see changes
// nothing in it. So a query's result does not depend on which others share its tile, and one
// kernel serves prefill and decode.
#if defined(SORDINO_ATTENTION_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_ATTENTION_TILE_INL_H
#undef SORDINO_ATTENTION_TILE_INL_H
#else
#define SORDINO_ATTENTION_TILE_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <span>

#include "model/cpu/head-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

constexpr size_t kBlockPages = 4;
constexpr size_t kBlockKeys = kBlockPages * kPageTokens;

struct Query {
  const float* values;
  float* out;
  size_t first_key;
  size_t last_key;
};

// The pages of a block that some query may see.
struct KeyBlock {
  size_t first_key = 0;
  std::span<const HeadPage> pages;
};

template <size_t kVectors>
class AttentionTile {
 public:
  static constexpr size_t kQueries = kVectors * kLanes;

  // The queries' ranges of keys are in rising order.
  void Start(std::span<const Query> queries, float scale, const KvPages& store) {
    width_ = store.width();
    queries_ = queries;
    HWY_ALIGN float scales[kQueries] = {};
    Head head(store);
    std::memset(pairs_, 0, width_ / 2 * sizeof pairs_[0]);
    for (size_t lane = 0; lane < kQueries; ++lane) {
      const Query& query = queries[std::min(lane, queries.size() - 1)];
      first_keys_[lane] = static_cast<int32_t>(query.first_key);
      last_keys_[lane] = static_cast<int32_t>(query.last_key);
      if (lane >= queries.size()) continue;
      int16_t rounded[kMaxHeadSize];
      head.Load(query.values);
      scales[lane] = head.Quantize(rounded) * scale * kLog2E;
      for (size_t i = 0; i < width_ / 2; ++i) std::memcpy(&pairs_[i][lane], rounded + 2 * i, 4);
    }
    for (size_t v = 0; v < kVectors; ++v) {
      scales_[v] = hn::Load(kF, scales + v * kLanes);
      highest_[v] = hn::Set(kF, kNoScore);
      weight_[v] = hn::Zero(kF);
    }
    std::memset(totals_, 0, width_ * sizeof totals_[0]);
  }

  // `ahead` has a page for each of the block's, or fewer, to fetch meanwhile.
  void Add(KeyBlock block, std::span<const HeadPage> ahead) {
    const size_t end_key = queries_.back().last_key + 1;
    if (block.first_key >= end_key) return;
    block.pages = block.pages.first(
        std::min(block.pages.size(), DivideUp(end_key - block.first_key, kPageTokens)));
    const bool all_see_all =
        queries_.back().first_key <= block.first_key &&
        block.first_key + block.pages.size() * kPageTokens <= queries_.front().last_key + 1;

    Scores scores;
    Weights weights;
    Score(block, ahead, scores);
    Floats decay[kVectors];
    Floats steps[kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      steps[v] = all_see_all ? Weigh<false>(block, v, scores, weights, decay[v])
                             : Weigh<true>(block, v, scores, weights, decay[v]);
    }
    Accumulate(block, ahead, weights, steps, decay);
  }

  void Finish(size_t head_size) {
    for (size_t v = 0; v < kVectors; ++v) {
      const Floats inverse = hn::Div(hn::Set(kF, 1.0F), weight_[v]);
      for (size_t i = 0; i < head_size; ++i) {
        float* totals = &totals_[i][v * kLanes];
        hn::Store(hn::Mul(hn::Load(kF, totals), inverse), kF, totals);
      }
    }
    for (size_t lane = 0; lane < queries_.size(); ++lane) {
      for (size_t i = 0; i < head_size; ++i) queries_[lane].out[i] = totals_[i][lane];
    }
  }

 private:
  static constexpr float kNoScore = -1e30F;
  // Keys or columns whose sums are in registers at once.
  static constexpr size_t kRows = kHasVnni ? 8 : 8 / kVectors;
  static constexpr size_t kLineValues = 32;

  using Scores = Floats[kBlockKeys][kVectors];
  using Weights = Ints[kBlockKeys / 2][kVectors];
  using Sums = Ints[kRows][kVectors];

  // sums[row] += lanes . the pair at pairs[row * stride].
  static HWY_INLINE void AddPairProducts(const void* lanes, const int16_t* pairs, size_t stride,
                                         Sums& sums) {
    Ints operands[kVectors];
#pragma GCC unroll 2
    for (size_t v = 0; v < kVectors; ++v)
      operands[v] = LoadWords(static_cast<const Ints*>(lanes) + v);
#pragma GCC unroll 8
    for (size_t row = 0; row < kRows; ++row) {
      const auto pair = hn::BitCast(kI16, BroadcastWord(pairs + row * stride));
#pragma GCC unroll 2
      for (size_t v = 0; v < kVectors; ++v) {
        Ints unused = hn::Zero(kI);  // On x86 the first sum takes both products.
        sums[row][v] = hn::ReorderWidenMulAccumulate(kI, hn::BitCast(kI16, operands[v]), pair,
                                                     sums[row][v], unused);
        Pin(sums[row][v]);
      }
    }
  }

  static HWY_INLINE void Clear(Sums& sums) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(kI);
  }

  static HWY_INLINE void Fetch(const int16_t* values, size_t count) {
    for (size_t i = 0; i < count; i += kLineValues) hwy::Prefetch(values + i);
  }

  // Each query's product with each key, without the query's scale.
  HWY_NOINLINE void Score(const KeyBlock& block, std::span<const HeadPage> ahead,
                          Scores& scores) const {
    const size_t width = width_;
    for (size_t p = 0; p < block.pages.size(); ++p) {
      const HeadPage& page = block.pages[p];
      if (p < ahead.size()) {
        hwy::Prefetch(ahead[p].key_scales);
        hwy::Prefetch(ahead[p].value_scales);
      }
      for (size_t slot = 0; slot < kPageTokens; slot += kRows) {
        if (p < ahead.size()) Fetch(ahead[p].keys + slot * width, kRows * width);
        Sums sums;
        Clear(sums);
        for (size_t first = 0; first < width / 2; first += 8) {
          const int16_t* keys = page.keys + slot * width + 2 * first;
#pragma GCC unroll 8
          for (size_t i = 0; i < 8; ++i)
            AddPairProducts(pairs_[first + i], keys + 2 * i, width, sums);
        }
#pragma GCC unroll 8
        for (size_t row = 0; row < kRows; ++row) {
          const Floats scale = hn::Set(kF, page.key_scales[slot + row]);
#pragma GCC unroll 2
          for (size_t v = 0; v < kVectors; ++v) {
            scores[p * kPageTokens + slot + row][v] =
                hn::Mul(hn::ConvertTo(kF, sums[row][v]), scale);
          }
        }
      }
    }
  }

  // One step of the running softmax. Rounds the values' weights so that they sum to 32,767, which
  // keeps their products within 32 bits, and returns their scale. `decay` is what the earlier
  // blocks' totals shrink by.
  template <bool kMasked>
  HWY_NOINLINE Floats Weigh(const KeyBlock& block, size_t v, Scores& scores, Weights& weights,
                            Floats& decay) {
    const size_t keys = block.pages.size() * kPageTokens;
    const Ints first_key = hn::Load(kI, first_keys_ + v * kLanes);
    const Ints last_key = hn::Load(kI, last_keys_ + v * kLanes);
    // An unseen slot may hold anything, even another tenant's old KV.
    const auto if_seen = [&](size_t key, Floats value, float otherwise) HWY_ATTR {
      if constexpr (!kMasked) return value;
      const Ints position = hn::Set(kI, static_cast<int32_t>(block.first_key + key));
      const auto unseen = hn::Or(hn::Lt(position, first_key), hn::Gt(position, last_key));
      return hn::IfThenElse(hn::RebindMask(kF, unseen), hn::Set(kF, otherwise), value);
    };

    Floats maxima[2] = {highest_[v], highest_[v]};
#pragma GCC unroll 4
    for (size_t key = 0; key < keys; key += 2) {
      maxima[0] = hn::Max(maxima[0], if_seen(key, scores[key][v], kNoScore));
      maxima[1] = hn::Max(maxima[1], if_seen(key + 1, scores[key + 1][v], kNoScore));
    }
    const Floats highest = hn::Max(maxima[0], maxima[1]);
    const Floats scale = scales_[v];
    decay = Exp2(hn::Mul(hn::Sub(highest_[v], highest), scale));
    highest_[v] = highest;

    Floats weight = hn::Zero(kF);
    Floats scaled_weight = hn::Zero(kF);
    for (size_t p = 0; p < block.pages.size(); ++p) {
      const float* value_scales = block.pages[p].value_scales;
#pragma GCC unroll 4
      for (size_t slot = 0; slot < kPageTokens; ++slot) {
        const size_t key = p * kPageTokens + slot;
        const Floats power = Exp2(hn::Mul(hn::Sub(scores[key][v], highest), scale));
        const Floats scaled = if_seen(key, hn::Mul(power, hn::Set(kF, value_scales[slot])), 0);
        weight = hn::Add(weight, if_seen(key, power, 0));
        scaled_weight = hn::Add(scaled_weight, scaled);
        scores[key][v] = scaled;
      }
    }
    weight_[v] = hn::MulAdd(weight_[v], decay, weight);

    const Floats step =
        hn::Mul(hn::Max(scaled_weight, hn::Set(kF, 1e-30F)), hn::Set(kF, 1 / 32766.0F));
    const Floats inverse = hn::Div(hn::Set(kF, 1.0F), step);
    // Adding 2^23 leaves the nearest integer in the low bits.
    const Floats shift = hn::Set(kF, 0x1p23F);
#pragma GCC unroll 4
    for (size_t key = 0; key < keys; key += 2) {
      const auto even = hn::BitCast(kI16, hn::MulAdd(scores[key][v], inverse, shift));
      const Ints odd = hn::BitCast(kI, hn::MulAdd(scores[key + 1][v], inverse, shift));
      weights[key / 2][v] =
          hn::BitCast(kI, hn::OddEven(hn::BitCast(kI16, hn::ShiftLeft<16>(odd)), even));
    }
    return step;
  }

  HWY_NOINLINE void Accumulate(const KeyBlock& block, std::span<const HeadPage> ahead,
                               const Weights& weights, const Floats (&steps)[kVectors],
                               const Floats (&decay)[kVectors]) {
    const size_t width = width_;
    for (size_t column = 0; column < width; column += kRows) {
      Sums sums;
      Clear(sums);
      for (size_t p = 0; p < block.pages.size(); ++p) {
        if (p < ahead.size()) Fetch(ahead[p].values + column * kPageTokens, kRows * kPageTokens);
        const int16_t* values = block.pages[p].values + 2 * column;
#pragma GCC unroll 8
        for (size_t i = 0; i < kPageTokens / 2; ++i) {
          AddPairProducts(weights[p * kPageTokens / 2 + i], values + i * 2 * width, 2, sums);
        }
      }
#pragma GCC unroll 8
      for (size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 2
        for (size_t v = 0; v < kVectors; ++v) {
          float* totals = &totals_[column + row][v * kLanes];
          const Floats earlier = hn::Mul(hn::Load(kF, totals), decay[v]);
          hn::Store(hn::MulAdd(hn::ConvertTo(kF, sums[row][v]), steps[v], earlier), kF, totals);
        }
      }
    }
  }

  HWY_ALIGN int32_t pairs_[kMaxHeadSize / 2][kQueries];  // The rounded queries.
  HWY_ALIGN float totals_[kMaxHeadSize][kQueries];       // The weighted sums of values.
  HWY_ALIGN int32_t first_keys_[kQueries];
  HWY_ALIGN int32_t last_keys_[kQueries];
  Floats scales_[kVectors];   // From a score to its power of two.
  Floats highest_[kVectors];  // Of the scores so far.
  Floats weight_[kVectors];   // The softmax's denominator so far.
  std::span<const Query> queries_;
  size_t width_;
};

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
