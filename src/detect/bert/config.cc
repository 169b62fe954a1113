#include "detect/bert/config.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/files.h"
#include "model/device.h"
#include "model/settings.h"

namespace sordino::bert {
namespace {

using Json = nlohmann::json;

constexpr size_t kMinPositions = 32;
constexpr size_t kMaxClasses = 255;

// `fallback` is what transformers takes an absent key for.
void Require(Settings& settings, const std::string& key, const Json& supported,
             const Json& fallback) {
  const Json value = settings.Get<Json>(key, std::make_optional(fallback));
  if (value == supported) return;
  settings.Refuse(
      Fail("\"{}\" is {}, and only {} is supported", key, value.dump(), supported.dump()));
}

// Without a prefix such as "B-", and by Presidio's name if CoNLL's has one.
std::string TypeOf(std::string_view name) {
  if (name.size() > 2 && name[1] == '-') name.remove_prefix(2);
  if (name == "PER") return "PERSON";
  if (name == "LOC") return "LOCATION";
  if (name == "ORG") return "ORGANIZATION";
  if (name == "MISC") return "OTHER_NAME";
  return std::string(name);
}

Status ReadLabels(const std::map<std::string, std::string>& names, Config& config) {
  if (names.size() > kMaxClasses) return Fail("\"id2label\" has over {} labels", kMaxClasses);
  for (size_t id = 0; id < names.size(); ++id) {
    const auto name = names.find(std::to_string(id));
    if (name == names.end()) return Fail("\"id2label\" has no label {}", id);
    uint8_t& label = config.labels.emplace_back();
    if (name->second == "O") continue;
    const std::string type = TypeOf(name->second);
    label = std::ranges::find(config.types, type) - config.types.begin() + 1;
    if (label > config.types.size()) config.types.push_back(type);
  }
  if (std::ranges::count(config.labels, 0) == 0) return Fail("\"id2label\" has no label \"O\"");
  return {};
}

Status ReadModel(Settings settings, Config& config) {
  Require(settings, "model_type", "bert", nullptr);
  Require(settings, "architectures", Json::array({"BertForTokenClassification"}), nullptr);
  Require(settings, "hidden_act", "gelu", "gelu");
  Require(settings, "position_embedding_type", "absolute", "absolute");
  Require(settings, "is_decoder", false, false);
  config.vocabulary_size = settings.Count("vocab_size");
  config.hidden_size = settings.Count("hidden_size");
  config.mlp_size = settings.Count("intermediate_size");
  config.layers = settings.Count("num_hidden_layers");
  config.heads = settings.Count("num_attention_heads");
  config.positions = settings.Count("max_position_embeddings");
  config.segment_types = settings.Count("type_vocab_size", 2);
  config.norm_epsilon = static_cast<float>(settings.Positive("layer_norm_eps", 1e-12));
  const auto names = settings.Get<std::map<std::string, std::string>>("id2label");
  SORDINO_TRY(settings.status());
  if (config.hidden_size % config.heads != 0 || config.hidden_size / config.heads > kMaxHeadSize) {
    return Fail("\"num_attention_heads\" must divide \"hidden_size\" into heads of at most {}",
                kMaxHeadSize);
  }
  if (config.positions < kMinPositions) {
    return Fail("\"max_position_embeddings\" must be at least {}", kMinPositions);
  }
  return ReadLabels(names, config);
}

Status CheckTokenizer(Settings settings) {
  if (settings.Get<std::string>("tokenizer_class", "") != "BertTokenizerFast") {
    Require(settings, "tokenizer_class", "BertTokenizer", "BertTokenizer");
  }
  Require(settings, "do_lower_case", false, true);
  Require(settings, "strip_accents", false, false);
  Require(settings, "do_basic_tokenize", true, true);
  Require(settings, "tokenize_chinese_chars", true, true);
  return settings.status();
}

Result<Json> FetchJson(const ModelSource& source, std::string_view file) {
  SORDINO_ASSIGN(const auto path, source.Fetch(file));
  return ReadJsonFile(path);
}

}  // namespace

Result<Config> FetchConfig(const ModelSource& source) {
  Config config;
  SORDINO_ASSIGN(const Json model, FetchJson(source, "config.json"));
  if (const Status status = ReadModel(Settings(model), config); !status.ok()) {
    return Fail("config.json: {}", status.error().message);
  }
  SORDINO_ASSIGN(const Json tokenizer, FetchJson(source, "tokenizer_config.json"));
  if (const Status status = CheckTokenizer(Settings(tokenizer)); !status.ok()) {
    return Fail("tokenizer_config.json: {}", status.error().message);
  }
  return config;
}

}  // namespace sordino::bert
