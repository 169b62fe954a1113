// The embedding look-up. Every weight is read, in order, and permutes keep the wanted ones: with a
// token in each lane, one permute answers them all from a word of each of a panel's rows.
#include <algorithm>
#include <array>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/embed.cc"
#include "base/simd.h"
#include "model/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

// Panels that are permuted together, and tokens that one sweep answers.
constexpr size_t kStepPanels = 4;
constexpr size_t kSweepTokens = 512;
// Words of each panel that all the tokens visit while they are in the nearest cache.
constexpr size_t kStepWords = 32;
constexpr int32_t kPanelRows = 2 * kLanes;

// `tokens` fills whole vectors. `found` is [vectors of tokens][row words].
template <size_t kPanels>
void SweepPanels(const PackedLinear& table, size_t first_panel, std::span<const Token> tokens,
                 Ints* found) {
  const size_t row_words = table.row_words;
  const size_t panel_words = table.panel_words;
  const uint32_t* panels = table.Panel(first_panel);
  for (size_t first_word = 0; first_word < row_words; first_word += kStepWords) {
    const size_t end_word = std::min(row_words, first_word + kStepWords);
    for (size_t vector = 0; vector < tokens.size() / kLanes; ++vector) {
      const Ints wanted = LoadWords(&tokens[vector * kLanes]);
      const Ints rows = hn::And(wanted, hn::Set(kI, kPanelRows - 1));
      const auto lanes = hn::IndicesFromVec(kI, rows);
      Ints is_here[kPanels];
#pragma GCC unroll 4
      for (size_t i = 0; i < kPanels; ++i) {
        const Ints first_row = hn::Set(kI, static_cast<int32_t>(first_panel + i) * kPanelRows);
        is_here[i] = hn::VecFromMask(kI, hn::Eq(hn::Sub(wanted, rows), first_row));
        Pin(is_here[i]);
      }
      Ints* results = found + vector * row_words;
      for (size_t word = first_word; word < end_word; ++word) {
        Ints result = results[word];
#pragma GCC unroll 4
        for (size_t i = 0; i < kPanels; ++i) {
          const uint32_t* words = panels + i * panel_words + word * kPanelRows;
          const Ints picked =
              hn::TwoTablesLookupLanes(kI, LoadWords(words), LoadWords(words + kLanes), lanes);
          result = hn::OrAnd(result, picked, is_here[i]);
        }
        results[word] = result;
      }
    }
  }
}

// `spare` has room for a row.
void DecodeRow(const PackedLinear& table, const uint32_t* words, float scale, Group* spare,
               float* out) {
  const size_t count = table.groups * kGroup;
  if (table.format == WeightFormat::kF32) {
    std::memcpy(out, words, count * sizeof(float));
  } else if (table.format == WeightFormat::kBf16) {
    const hn::Rebind<hwy::bfloat16_t, FloatTag> half;
    const auto* halves = reinterpret_cast<const hwy::bfloat16_t*>(words);
    for (size_t i = 0; i < count; i += kLanes) {
      hn::Store(hn::PromoteTo(kF, hn::LoadU(half, halves + i)), kF, out + i);
    }
  } else {
    const hn::Rebind<uint8_t, IntTag> bytes;
    const size_t span_values = SpanGroups(table.groups) * kGroup;
    for (size_t first = 0; first < count; first += span_values, words += span_values / 4 + 1) {
      const Floats step = hn::Set(kF, std::bit_cast<float>(words[span_values / 4]) /
                                          std::sqrt(static_cast<float>(span_values)));
      for (size_t i = 0; i < span_values; i += kLanes) {
        const auto stored = hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(words) + i);
        const Ints rounded = hn::Sub(hn::PromoteTo(kI, stored), hn::Set(kI, kWeightOffset));
        hn::Store(hn::Mul(hn::ConvertTo(kF, rounded), step), kF, out + first + i);
      }
      const std::span span(reinterpret_cast<Group*>(out + first), span_values / kGroup);
      for (Group& group : span) Hadamard(group);
      Mix(table.mix, span, spare);
    }
  }
  for (size_t i = 0; i < count; i += kLanes) {
    hn::Store(hn::Mul(hn::Load(kF, out + i), hn::Set(kF, scale)), kF, out + i);
  }
  // The rotation leaves rounding errors in the padding.
  std::fill(out + table.inputs, out + count, 0.0F);
}

}  // namespace

void EmbedTokens(Workers& workers, const PackedLinear& table, std::span<const Token> tokens,
                 float scale, CpuTensor& out) {
  const size_t threads = workers.threads();
  const size_t row_words = table.row_words;
  for (size_t first = 0; first < tokens.size(); first += kSweepTokens) {
    const size_t count = std::min(kSweepTokens, tokens.size() - first);
    std::array<Token, kSweepTokens> padded{};
    std::ranges::copy(tokens.subspan(first, count), padded.begin());
    const auto vectors = std::span(padded).first(RoundUp(count, kLanes));

    // Each thread has what it found, and then a row to spare.
    const size_t found_vectors = vectors.size() / kLanes * row_words;
    const size_t thread_stride = found_vectors + table.groups * kGroupVectors;
    Ints* found = workers.Scratch<Ints>(threads * thread_stride);
    workers.Run(threads, [&](size_t task, size_t) HWY_ATTR {
      Ints* own = found + task * thread_stride;
      std::memset(static_cast<void*>(own), 0, found_vectors * sizeof(Ints));
      size_t panel = task * table.panels / threads;
      const size_t end = (task + 1) * table.panels / threads;
      for (; panel + kStepPanels <= end; panel += kStepPanels) {
        SweepPanels<kStepPanels>(table, panel, vectors, own);
      }
      for (; panel < end; ++panel) SweepPanels<1>(table, panel, vectors, own);
    });
    workers.Run(count, [&](size_t i, size_t worker) {
      std::vector<uint32_t> words(row_words);
      for (size_t thread = 0; thread < threads; ++thread) {
        const auto* lanes = reinterpret_cast<const uint32_t*>(found + thread * thread_stride +
                                                              i / kLanes * row_words);
        for (size_t word = 0; word < row_words; ++word) {
          words[word] |= lanes[word * kLanes + i % kLanes];
        }
      }
      auto* spare = reinterpret_cast<Group*>(found + worker * thread_stride + found_vectors);
      DecodeRow(table, words.data(), scale, spare, out.Row(first + i));
    });
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(EmbedTokens);

void Embed(Workers& workers, const PackedLinear& table, std::span<const Token> tokens, float scale,
           CpuTensor& out) {
  Check(!table.gate && out.columns() == table.inputs);
  HWY_DYNAMIC_DISPATCH(EmbedTokens)(workers, table, tokens, scale, out);
}

}  // namespace sordino::cpu
#endif
