// Weights, laid out in the order that the product kernel reads them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/memory.h"
#include "model/cpu/mix_stage.h"
#include "model/cpu/tensor.h"
#include "model/device.h"

namespace sordino::cpu {

// A group of one weight row is this many 32-bit words. For int8, a word of scale ends each span.
constexpr size_t WordsPerGroup(WeightFormat format) {
  return kGroup / (format == WeightFormat::kInt8 ? 4 : format == WeightFormat::kBf16 ? 2 : 1);
}

// A panel is two vectors' worth of weight rows, one in each lane, so that a kernel multiplies
// whole vectors by one input at a time. With a gate, the first vector holds gate rows and the
// second the rows that they gate.
struct PackedLinear final : Linear {
  WeightFormat format = WeightFormat::kInt8;
  size_t inputs = 0;
  bool refines = false;
  size_t groups = 0;
  size_t row_words = 0;
  size_t panels = 0;
  size_t panel_words = 0;
  Mapping words;                // [panels][row words][2 * lanes]
  std::vector<MixStage> mix;    // Of an int8 span.
  std::optional<RmsNorm> norm;  // Its weights are padded to whole groups.
  std::vector<float> bias;      // [panels * 2 * lanes]
  std::optional<Activation> gate;
  bool then_gelu = false;

  const uint32_t* Panel(size_t panel) const { return words.As<uint32_t>() + panel * panel_words; }
};

Result<std::unique_ptr<Linear>> Pack(const LinearSource& source, WeightFormat format,
                                     size_t threads);

}  // namespace sordino::cpu
