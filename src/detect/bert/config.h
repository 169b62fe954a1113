// What a BertForTokenClassification checkpoint's JSON files say.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "hub/hub.h"

namespace sordino::bert {

struct Config {
  size_t vocabulary_size = 0;
  size_t hidden_size = 0;
  size_t mlp_size = 0;
  size_t layers = 0;
  size_t heads = 0;
  size_t positions = 0;
  size_t segment_types = 0;
  float norm_epsilon = 0;
  std::vector<std::string> types;
  std::vector<uint8_t> labels;  // For each class: zero, or one more than an index into `types`.
};

// Fetches config.json and tokenizer_config.json. A setting that is not supported is refused by
// name.
Result<Config> FetchConfig(const ModelSource& source);

}  // namespace sordino::bert
