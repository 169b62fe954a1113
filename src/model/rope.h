// Rotary position embeddings, with the scalings that transformers defines.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/batch.h"
#include "model/device.h"

namespace sordino {

class Settings;

struct Rope {
  std::array<std::vector<double>, 2> frequencies;  // By RopeRange; radians a position.
  double attention_factor = 1;
  size_t short_range_tokens = SIZE_MAX;  // Longer sequences are in the long range.

  // For the queries and keys of a batch.
  Rotations ForBatch(const Batch& batch) const;

  // For keys that move by `distance`. They have had the attention factor already.
  Rotations ForMove(int64_t distance, RopeRange range) const;
};

// From transformers' `rope_parameters`, with max_position_embeddings added. A type that is not
// supported is refused by name.
Rope ReadRope(Settings& parameters, size_t head_size);

}  // namespace sordino
