#include "detect/bert/parameters.h"

#include <string>

#include "base/memory.h"

namespace sordino::bert {
namespace {

class Loader {
 public:
  Loader(const Config& config, const Weights& weights, WeightFormat format, Device& device)
      : config_(config),
        hidden_(config.hidden_size),
        weights_(weights),
        format_(format),
        device_(device) {}

  Result<Parameters> Load() {
    Parameters parameters;
    SORDINO_ASSIGN(LinearSource table,
                   Open({"bert.embeddings.word_embeddings"}, hidden_, config_.vocabulary_size));
    SORDINO_ASSIGN(parameters.embeddings, device_.LoadLinear(table, format_));
    SORDINO_ASSIGN(parameters.positions, LoadPositions());
    SORDINO_ASSIGN(parameters.embedding_norm, ReadNorm("bert.embeddings"));
    for (size_t index = 0; index < config_.layers; ++index) {
      SORDINO_ASSIGN(parameters.layers.emplace_back(),
                     LoadLayer(fmt::format("bert.encoder.layer.{}.", index)));
    }
    SORDINO_ASSIGN(LinearSource head, OpenBiased({"classifier"}, hidden_, config_.labels.size()));
    SORDINO_ASSIGN(parameters.head, device_.LoadLinear(head, WeightFormat::kF32));
    return parameters;
  }

 private:
  using Names = std::vector<std::string>;

  Result<std::vector<Secret<float>>> LoadPositions() {
    SORDINO_ASSIGN(const auto positions,
                   Read("bert.embeddings.position_embeddings.weight", config_.positions, hidden_));
    SORDINO_ASSIGN(const auto segments, Read("bert.embeddings.token_type_embeddings.weight",
                                             config_.segment_types, hidden_));
    std::vector<Secret<float>> sums(positions.size());
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = positions[i] + segments[i % hidden_];
    return sums;
  }

  Result<Layer> LoadLayer(const std::string& prefix) {
    Layer layer;
    const std::string at = prefix + "attention.self.";
    SORDINO_ASSIGN(LinearSource qkv,
                   OpenBiased({at + "query", at + "key", at + "value"}, hidden_, hidden_));
    SORDINO_ASSIGN(layer.qkv, device_.LoadLinear(qkv, format_));
    SORDINO_ASSIGN(layer.attention_out, LoadResidual(prefix + "attention.output", hidden_));
    SORDINO_ASSIGN(LinearSource up,
                   OpenBiased({prefix + "intermediate.dense"}, hidden_, config_.mlp_size));
    up.then_gelu = true;
    SORDINO_ASSIGN(layer.up, device_.LoadLinear(up, format_));
    SORDINO_ASSIGN(layer.down, LoadResidual(prefix + "output", config_.mlp_size));
    return layer;
  }

  Result<Residual> LoadResidual(const std::string& name, size_t inputs) {
    Residual residual;
    SORDINO_ASSIGN(LinearSource source, OpenBiased({name + ".dense"}, inputs, hidden_));
    SORDINO_ASSIGN(residual.linear, device_.LoadLinear(source, format_));
    SORDINO_ASSIGN(residual.norm, ReadNorm(name));
    return residual;
  }

  Result<LayerNorm> ReadNorm(const std::string& owner) const {
    LayerNorm norm;
    SORDINO_ASSIGN(norm.weights, Read(owner + ".LayerNorm.weight", hidden_));
    SORDINO_ASSIGN(norm.bias, Read(owner + ".LayerNorm.bias", hidden_));
    norm.epsilon = config_.norm_epsilon;
    return norm;
  }

  template <typename... Extents>
  Result<std::vector<float>> Read(const std::string& name, Extents... shape) const {
    SORDINO_ASSIGN(const Weights::Reader read, weights_.Open(name, {shape...}));
    std::vector<float> values((shape * ...));
    SORDINO_TRY(read(0, values));
    return values;
  }

  // The named layers as one. Each has `outputs` rows.
  Result<LinearSource> Open(const Names& names, size_t inputs, size_t outputs) const {
    std::vector<Weights::Reader> readers;
    for (const std::string& name : names) {
      SORDINO_ASSIGN(readers.emplace_back(), weights_.Open(name + ".weight", {outputs, inputs}));
    }
    const auto read_rows = [=](size_t row, std::span<float> values) -> Status {
      for (; !values.empty(); values = values.subspan(inputs), ++row) {
        SORDINO_TRY(readers[row / outputs](row % outputs * inputs, values.first(inputs)));
      }
      return {};
    };
    return LinearSource{
        .inputs = inputs, .outputs = names.size() * outputs, .read_rows = read_rows};
  }

  Result<LinearSource> OpenBiased(const Names& names, size_t inputs, size_t outputs) const {
    SORDINO_ASSIGN(LinearSource source, Open(names, inputs, outputs));
    for (const std::string& name : names) {
      SORDINO_ASSIGN(const auto bias, Read(name + ".bias", outputs));
      source.bias.insert(source.bias.end(), bias.begin(), bias.end());
    }
    return source;
  }

  const Config& config_;
  size_t hidden_;
  const Weights& weights_;
  WeightFormat format_;
  Device& device_;
};

}  // namespace

Result<Parameters> LoadParameters(const Config& config, const Weights& weights, WeightFormat format,
                                  Device& device) {
  const size_t hidden = config.hidden_size;
  const size_t layer_bytes = device.LinearBytes(hidden, 4 * hidden + config.mlp_size, format) +
                             device.LinearBytes(config.mlp_size, hidden, format);
  const size_t bytes =
      config.layers * layer_bytes + device.LinearBytes(hidden, config.vocabulary_size, format);
  if (const size_t available = device.AvailableBytes(); bytes > available) {
    return Fail("the name model needs {} of memory, but {} is available", FormatBytes(bytes),
                FormatBytes(available));
  }
  return Loader(config, weights, format, device).Load();
}

}  // namespace sordino::bert
