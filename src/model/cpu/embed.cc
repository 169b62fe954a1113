// The embedding look-up. Every weight is read, in order, and byte shuffles keep the wanted ones:
// a shuffle answers four tokens at once from each 16 bytes, which hold a word of four rows.
#include <hwy/cache_control.h>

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

constexpr size_t kQuad = 4;
// Panels that are shuffled together, and tokens that one sweep answers.
constexpr size_t kStepPanels = 4;
constexpr size_t kSweepTokens = 128;
// Words of each panel that all the tokens visit while they are in the nearest cache.
constexpr size_t kStepWords = 64;

// The shuffle that puts, in lane i of each 16 bytes, the word of row tokens[i] if it is one of
// those 16 bytes' rows, and else zero. The vector's rows start at `first_row`.
HWY_INLINE Ints ShuffleFor(Ints tokens, size_t first_row) {
  const Ints block_rows = hn::AndNot(hn::Set(kI, 3), hn::Iota(kI, static_cast<int32_t>(first_row)));
  const Ints lane = hn::Xor(tokens, block_rows);
  const Ints elsewhere = hn::VecFromMask(kI, hn::Gt(lane, hn::Set(kI, 3)));
  const Ints twice = hn::Or(hn::ShiftLeft<2>(lane), hn::ShiftLeft<10>(lane));
  return hn::Or(hn::Or3(twice, hn::ShiftLeft<16>(twice), hn::Set(kI, 0x03020100)), elsewhere);
}

// `found` is [quads][words of a row].
template <size_t kPanels>
void SweepPanels(const PackedLinear& table, size_t first_panel, std::span<const Token> tokens,
                 Ints* found) {
  const size_t row_words = table.panel_words / (2 * kLanes);
  for (size_t first_word = 0; first_word < row_words; first_word += kStepWords) {
    const size_t end_word = std::min(row_words, first_word + kStepWords);
    for (size_t quad = 0; quad < tokens.size() / kQuad; ++quad) {
      const Ints wanted =
          hn::LoadDup128(kI, reinterpret_cast<const int32_t*>(&tokens[quad * kQuad]));
      Ints shuffles[2 * kPanels];
#pragma GCC unroll 8
      for (size_t i = 0; i < 2 * kPanels; ++i) {
        shuffles[i] = ShuffleFor(wanted, (2 * first_panel + i) * kLanes);
      }
      for (size_t word = first_word; word < end_word; ++word) {
        Ints result = found[quad * row_words + word];
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * kPanels; ++i) {
          const uint32_t* words = table.Panel(first_panel + i / 2) + (2 * word + i % 2) * kLanes;
          result = hn::Or(result, hn::TableLookupBytesOr0(LoadWords(words), shuffles[i]));
        }
        found[quad * row_words + word] = result;
      }
    }
  }
}

void DecodeGroup(const uint32_t* words, WeightFormat format, float scale, float* out) {
  Group group;
  if (format == WeightFormat::kInt8) {
    const hn::Rebind<uint8_t, IntTag> bytes;
    for (size_t i = 0; i < kGroupVectors; ++i) {
      const auto stored = hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(words) + i * kLanes);
      group[i] = hn::ConvertTo(kF, hn::Sub(hn::PromoteTo(kI, stored), hn::Set(kI, kWeightOffset)));
    }
    Hadamard(group);
    scale *= std::bit_cast<float>(words[kGroup / 4]) / 8;
  } else if (format == WeightFormat::kBf16) {
    const hn::Rebind<hwy::bfloat16_t, FloatTag> half;
    const auto* halves = reinterpret_cast<const hwy::bfloat16_t*>(words);
    for (size_t i = 0; i < kGroupVectors; ++i) {
      group[i] = hn::PromoteTo(kF, hn::LoadU(half, halves + i * kLanes));
    }
  } else {
    std::memcpy(group, words, sizeof group);
  }
  for (size_t i = 0; i < kGroupVectors; ++i) {
    hn::Store(hn::Mul(group[i], hn::Set(kF, scale)), kF, out + i * kLanes);
  }
}

// Joins what every thread and every 16 bytes found for one token.
void DecodeRow(const PackedLinear& table, const Ints* found, size_t threads, size_t thread_stride,
               size_t lane, float scale, float* out) {
  const size_t words_per_group = WordsPerGroup(table.format);
  for (size_t group = 0; group < table.groups; ++group) {
    std::array<uint32_t, kGroup> words{};
    for (size_t thread = 0; thread < threads; ++thread) {
      const Ints* vectors = found + thread * thread_stride + group * words_per_group;
      for (size_t word = 0; word < words_per_group; ++word) {
        std::array<int32_t, kLanes> lanes;
        hn::StoreU(vectors[word], kI, lanes.data());
        for (size_t i = lane; i < kLanes; i += kQuad) words[word] |= lanes[i];
      }
    }
    DecodeGroup(words.data(), table.format, scale, out + group * kGroup);
  }
}

}  // namespace

void EmbedTokens(Workers& workers, const PackedLinear& table, std::span<const Token> tokens,
                 float scale, CpuTensor& out) {
  const size_t threads = workers.threads();
  const size_t row_words = table.panel_words / (2 * kLanes);
  for (size_t first = 0; first < tokens.size(); first += kSweepTokens) {
    const size_t count = std::min(kSweepTokens, tokens.size() - first);
    std::array<Token, kSweepTokens> padded{};
    std::ranges::copy(tokens.subspan(first, count), padded.begin());
    const auto quads = std::span(padded).first(RoundUp(count, kQuad));

    const size_t thread_stride = quads.size() / kQuad * row_words;
    Ints* found = workers.Scratch<Ints>(threads * thread_stride);
    workers.Run(threads, [&](size_t task, size_t) HWY_ATTR {
      Ints* own = found + task * thread_stride;
      std::memset(static_cast<void*>(own), 0, thread_stride * sizeof(Ints));
      size_t panel = task * table.panels / threads;
      const size_t end = (task + 1) * table.panels / threads;
      for (; panel + kStepPanels <= end; panel += kStepPanels) {
        SweepPanels<kStepPanels>(table, panel, quads, own);
      }
      for (; panel < end; ++panel) SweepPanels<1>(table, panel, quads, own);
    });
    workers.Run(count, [&](size_t i, size_t) {
      DecodeRow(table, found + i / kQuad * row_words, threads, thread_stride, i % kQuad, scale,
                out.Row(first + i));
      // The rotation leaves rounding errors in the padding.
      std::fill(out.Row(first + i) + out.columns(), out.Row(first + i + 1), 0.0F);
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
