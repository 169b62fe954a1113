#include "model/cpu/packed_linear.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/packed_linear.cc"
#include "base/simd.h"
#include "model/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

using Words = std::array<uint32_t, kGroup>;

void EncodeGroup(const float* weights, WeightFormat format, Words& words) {
  if (format == WeightFormat::kF32) {
    std::memcpy(words.data(), weights, kGroup * sizeof(float));
  } else if (format == WeightFormat::kBf16) {
    const hn::Rebind<hwy::bfloat16_t, FloatTag> half;
    auto* halves = reinterpret_cast<hwy::bfloat16_t*>(words.data());
    for (size_t i = 0; i < kGroup; i += kLanes) {
      hn::StoreU(hn::DemoteTo(half, hn::LoadU(kF, weights + i)), half, halves + i);
    }
  } else {
    Group group;
    for (size_t i = 0; i < kGroupVectors; ++i) group[i] = hn::LoadU(kF, weights + i * kLanes);
    QuantizedGroup quantized;
    Quantize<Operand::kWeights>(group, quantized);
    for (int8_t& value : quantized.values) value = static_cast<int8_t>(value + kWeightOffset);
    std::memcpy(words.data(), &quantized, sizeof quantized);
  }
}

// Packs the source's rows from `first_row` on into one vector's lanes of a panel.
Status PackVector(const LinearSource& source, size_t first_row, size_t rows,
                  const PackedLinear& linear, std::vector<float>& buffer, uint32_t* vector) {
  buffer.resize(rows * source.inputs);
  SORDINO_TRY(source.read_rows(first_row, buffer));
  const size_t words_per_group = WordsPerGroup(linear.format);
  for (size_t group = 0; group < linear.groups; ++group) {
    const size_t count = std::min(kGroup, source.inputs - group * kGroup);
    for (size_t row = 0; row < rows; ++row) {
      const float* weights = &buffer[row * source.inputs + group * kGroup];
      std::array<float, kGroup> padded;
      if (count < kGroup) {
        std::fill(std::copy_n(weights, count, padded.begin()), padded.end(), 0.0F);
        weights = padded.data();
      }
      Words words;
      EncodeGroup(weights, linear.format, words);
      for (size_t word = 0; word < words_per_group; ++word) {
        vector[(group * words_per_group + word) * 2 * kLanes + row] = words[word];
      }
    }
  }
  return {};
}

}  // namespace

Status PackAll(const LinearSource& source, size_t threads, PackedLinear& linear) {
  linear.panels = DivideUp(source.outputs, source.gate ? kLanes : 2 * kLanes);
  linear.panel_words = linear.groups * WordsPerGroup(linear.format) * 2 * kLanes;
  linear.words = Mapping(linear.panels * linear.panel_words * sizeof(uint32_t));
  linear.bias = source.bias;
  linear.bias.resize(linear.panels * 2 * kLanes);

  std::vector<std::vector<float>> buffers(threads);
  std::vector<Status> outcomes(threads);
  // Long runs keep each thread on huge pages of its own, which are slow to fault in.
  const size_t run = DivideUp(linear.panels, threads);
  ParallelFor(threads, threads, [&](size_t task, size_t worker) {
    const size_t end = std::min(linear.panels, (task + 1) * run);
    for (size_t vector = 2 * task * run; vector < 2 * end && outcomes[task].ok(); ++vector) {
      const size_t panel = vector / 2;
      const size_t side = vector % 2;
      const size_t output = (source.gate ? panel : vector) * kLanes;
      if (output >= source.outputs) break;
      outcomes[task] =
          PackVector(source, output + (source.gate ? side * source.outputs : 0),
                     std::min(kLanes, source.outputs - output), linear, buffers[worker],
                     linear.words.As<uint32_t>() + panel * linear.panel_words + side * kLanes);
    }
  });
  for (const Status& status : outcomes) SORDINO_TRY(status);
  return {};
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(PackAll);

Result<std::unique_ptr<Linear>> Pack(const LinearSource& source, WeightFormat format,
                                     size_t threads) {
  Check(!source.gate || source.bias.empty());
  auto linear = std::make_unique<PackedLinear>();
  linear->format = format;
  linear->inputs = source.inputs;
  linear->groups = DivideUp(source.inputs, kGroup);
  linear->gate = source.gate;
  linear->norm = source.norm;
  if (linear->norm) linear->norm->weights.resize(linear->groups * kGroup);
  SORDINO_TRY(HWY_DYNAMIC_DISPATCH(PackAll)(source, threads, *linear));
  return linear;
}

}  // namespace sordino::cpu
#endif
