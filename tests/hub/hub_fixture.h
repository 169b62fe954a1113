// A mock hub and an empty cache, with the environment pointed at them.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/files.h"
#include "hub/hub.h"
#include "hub/mock_hub.h"
#include "support/scratch_folder.h"

namespace sordino {

class HubTest : public testing::Test {
 protected:
  static constexpr const char* kWeights = "model.safetensors";

  HubTest() {
    for (const char* name :
         {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME", "HF_TOKEN", "HF_TOKEN_PATH",
          "HUGGING_FACE_HUB_TOKEN", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "SSL_CERT_FILE",
          "CURL_CA_BUNDLE", "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"}) {
      unsetenv(name);
    }
    setenv("HF_HOME", home.path().c_str(), 1);
    setenv("HF_ENDPOINT", (hub.endpoint() + "/").c_str(), 1);
    setenv("no_proxy", "127.0.0.1", 1);
    for (int i = 0; weights.size() < 20'000; ++i) weights += std::to_string(i);
    hub.state()->files = {{"config.json", "hello\n"}, {kWeights, weights}};
  }

  // The file's content, or the error.
  static std::string Fetch(std::string_view file, const HubOptions& options = {},
                           const std::string& name = MockHub::kName) {
    const auto content = [&]() -> Result<std::string> {
      SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(name, options));
      SORDINO_ASSIGN(const std::filesystem::path path, source.Fetch(file));
      EXPECT_EQ(path, source.folder() / file);
      return ReadFile(path);
    }();
    if (content.ok()) return *content;
    EXPECT_THAT(content.error().message, testing::Not(testing::HasSubstr("\n")));
    return content.error().message;
  }

  // The range of each request to storage so far.
  std::vector<std::string> Ranges() {
    std::vector<std::string> ranges;
    const auto state = hub.state();
    for (const MockHub::Request& request : state->requests) {
      if (request.is_storage) ranges.push_back(request.range);
    }
    return ranges;
  }

  ScratchFolder home;
  MockHub hub;
  std::string weights;
  const std::string commit = hub.state()->commit;
  const std::filesystem::path cached = home.path() / "hub/models--acme--tiny";
  const std::filesystem::path snapshot = cached / "snapshots" / commit;
};

}  // namespace sordino
