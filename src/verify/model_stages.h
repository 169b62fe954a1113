// The stages from tokens to the next token: the shipped kernels, on tiny built-in weights.
#pragma once

#include <string_view>

#include "model/device.h"
#include "verify/stage.h"

namespace sordino::verify {

// For TinyModel::changes. Between them they have every kernel, each radix of int8's rotation, heads
// of more than one group, and attention's tiles in every height.
constexpr std::string_view kPlainModel = R"({"intermediate_size": 440, "num_attention_heads": 2,
  "head_dim": 80})";
constexpr std::string_view kWindowedModel = R"({"model_type": "gemma3_text", "sliding_window": 24,
  "layer_types": ["sliding_attention", "full_attention"], "intermediate_size": 300,
  "num_key_value_heads": 4, "head_dim": 64})";
constexpr std::string_view kBiasedModel = R"({"model_type": "qwen2"})";

// In every weight format.
Stage Embedding();
// Prefill, moving the KV, and then decoding in batches of every height that the tiles have.
Stage ForwardPass(WeightFormat format, std::string_view model);
// With each option alone, and all together.
Stage Sampler();

}  // namespace sordino::verify
