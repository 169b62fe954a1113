#include <gtest/gtest.h>

#include "support/tiny_model.h"

namespace sordino {
namespace {

TEST(ModelConfig, WhatIsNotSupportedIsRefusedByName) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {R"({"model_type": "mamba", "architectures": ["MambaForCausalLM"]})", "MambaForCausalLM"},
      {R"({"model_type": "mixtral"})", "mixtral"},
      {R"({"architectures": ["LlamaForSequenceClassification"]})", "SequenceClassification"},
      {R"({"rope_scaling": {"rope_type": "dynamic", "factor": 2}})", "dynamic"},
      {R"({"quantization_config": {"quant_method": "awq"}})", "awq"},
      {R"({"hidden_act": "relu"})", "relu"},
      {R"({"mlp_bias": true})", "mlp_bias"},
      {R"({"hidden_size": "large"})", "hidden_size"},
      {R"({"num_hidden_layers": -1})", "num_hidden_layers"},
      {R"({"num_key_value_heads": 3})", "num_key_value_heads"},
  };
  EXPECT_TRUE(ParseTinyConfig("{}").ok());
  for (const auto& [changes, name] : cases) {
    const Result<ModelConfig> config = ParseTinyConfig(changes);
    ASSERT_FALSE(config.ok()) << changes;
    EXPECT_NE(config.error().message.find(name), std::string::npos) << config.error().message;
  }
}

}  // namespace
}  // namespace sordino
