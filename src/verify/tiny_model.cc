#include "verify/tiny_model.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/cpu/cpu_device.h"

namespace sordino {
namespace {

// Has every tensor that is asked for. Its values are large enough that attention is sharp.
class RandomWeights final : public Weights {
 public:
  bool Has(const std::string& name) const override { return name == "lm_head.weight"; }

  Result<Reader> Open(const std::string& name, const std::vector<size_t>& shape) const override {
    const bool is_norm = name.ends_with("norm.weight");
    const float reach = shape.size() == 2 ? 2.6F / std::sqrt(static_cast<float>(shape[1])) : 0.3F;
    const size_t seed = std::hash<std::string>()(name);
    return [=](size_t first, std::span<float> values) -> Status {
      for (float& value : values) {
        uint64_t bits = (seed + first++) * 0x9E3779B97F4A7C15;
        bits = (bits ^ bits >> 31U) * 0xBF58476D1CE4E5B9;
        value = static_cast<float>(static_cast<int32_t>(bits >> 32U)) * 0x1p-31F * reach;
        value += is_norm ? 1 : 0;
      }
      return {};
    };
  }
};

}  // namespace

Result<ModelConfig> ParseTinyConfig(std::string_view changes) {
  // No size is a multiple of the kernels' tiles.
  nlohmann::json config = {{"model_type", "llama"},    {"vocab_size", kTinyRows},
                           {"hidden_size", 96},        {"intermediate_size", 200},
                           {"num_hidden_layers", 2},   {"num_attention_heads", 4},
                           {"num_key_value_heads", 2}, {"max_position_embeddings", 8192},
                           {"head_dim", 24},           {"eos_token_id", 1}};
  config.update(nlohmann::json::parse(changes));
  return ParseModelConfig(config, nlohmann::json::object());
}

std::unique_ptr<Decoder> NewTinyDecoder(const TinyModel& model, size_t pages) {
  const ModelConfig config = *ParseTinyConfig(model.changes);
  std::unique_ptr<Device> device = NewCpuDevice(model.threads);
  Parameters parameters = *LoadParameters(config, RandomWeights(), model.format, *device);
  return std::make_unique<Decoder>(config, std::move(device), std::move(parameters), pages);
}

bert::Model NewTinyNameModel(std::string_view vocabulary) {
  bert::WordPieces pieces = *bert::WordPieces::Compile(vocabulary);
  const bert::Config config{pieces.size(),     40,       72, 1, 2, 32, 2, 1e-5F,
                            {"PERSON", "NRP"}, {1, 2, 2}};
  std::unique_ptr<Device> device = NewCpuDevice(1);
  auto parameters = *bert::LoadParameters(config, RandomWeights(), WeightFormat::kInt8, *device);
  auto classifier =
      std::make_unique<bert::Classifier>(config, std::move(device), std::move(parameters),
                                         WeightFormat::kInt8, pieces.cls(), pieces.sep());
  return {config, std::move(pieces), std::move(classifier)};
}

}  // namespace sordino
