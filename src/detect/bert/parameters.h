// A BERT token classifier's weights, on a device.
#pragma once

#include <memory>
#include <vector>

#include "detect/bert/config.h"
#include "model/device.h"
#include "model/weights.h"

namespace sordino::bert {

// hidden = norm(hidden + linear(x)).
struct Residual {
  std::unique_ptr<Linear> linear;
  LayerNorm norm;
};

struct Layer {
  std::unique_ptr<Linear> qkv;
  Residual attention_out;
  std::unique_ptr<Linear> up;
  Residual down;
};

struct Parameters {
  std::unique_ptr<Linear> embeddings;
  std::vector<Secret<float>> positions;  // [positions][hidden], each plus the first segment's row.
  LayerNorm embedding_norm;
  std::vector<Layer> layers;
  std::unique_ptr<Linear> head;  // Always f32.
};

Result<Parameters> LoadParameters(const Config& config, const Weights& weights, WeightFormat format,
                                  Device& device);

}  // namespace sordino::bert
