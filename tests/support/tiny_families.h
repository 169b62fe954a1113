// TinyModel::changes for each kind of position embedding and window.
#pragma once

#include <array>
#include <string_view>

namespace sordino {

constexpr std::string_view kLlama3 = R"({"rope_parameters": {"rope_type": "llama3",
  "rope_theta": 5e5, "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
  "original_max_position_embeddings": 256}})";
constexpr std::string_view kMistral = R"({"model_type": "mistral", "sliding_window": 64})";
constexpr std::string_view kQwen2 = R"({"model_type": "qwen2", "rope_parameters": {
  "rope_type": "yarn", "rope_theta": 1e6, "factor": 4, "original_max_position_embeddings": 2048}})";
constexpr std::string_view kQwen3 = R"({"model_type": "qwen3", "head_dim": 48})";
constexpr std::string_view kGemma3 = R"({"model_type": "gemma3_text", "sliding_window": 64,
  "layer_types": ["sliding_attention", "full_attention"], "query_pre_attn_scalar": 24,
  "rope_scaling": {"rope_type": "linear", "factor": 8}})";
// Its RoPE changes past 4,096 tokens.
constexpr std::string_view kPhi35 = R"({"model_type": "phi3",
  "original_max_position_embeddings": 4096, "rope_parameters": {"rope_type": "longrope",
  "short_factor": [1, 1, 1, 1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 2],
  "long_factor": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}})";

constexpr std::array<std::string_view, 7> kTinyFamilies = {"{}",   kLlama3, kMistral, kQwen2,
                                                           kQwen3, kGemma3, kPhi35};

}  // namespace sordino
