#include <chrono>

#include "hub/hub_fixture.h"
#include "hub/settings.h"

namespace sordino {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kIndex = "model.safetensors.index.json";

// From `git hash-object`.
const std::string kHelloEtag = "ce013625030ba8dba906f756967f9e9ca394464a";

TEST_F(HubTest, WritesTheLayoutOfHuggingfaceHub) {
  hub.state()->files["sub/a b#.txt"] = "hello\n";
  EXPECT_EQ(Fetch("config.json"), "hello\n");
  EXPECT_EQ(Fetch("sub/a b#.txt"), "hello\n");
  EXPECT_EQ(Fetch("absent.json"), "acme/tiny has no absent.json");

  EXPECT_EQ(fs::read_symlink(snapshot / "config.json"), "../../blobs/" + kHelloEtag);
  EXPECT_EQ(fs::read_symlink(snapshot / "sub/a b#.txt"), "../../../blobs/" + kHelloEtag);
  EXPECT_EQ(*ReadFile(cached / "refs/main"), commit);
  EXPECT_TRUE(fs::exists(cached / ".no_exist" / commit / "absent.json"));
  EXPECT_TRUE(fs::exists(home.path() / "hub/.locks/models--acme--tiny" / (kHelloEtag + ".lock")));
}

TEST_F(HubTest, ACachedModelCostsOneRequest) {
  const auto start = [] {
    const auto source = ModelSource::Open(MockHub::kName);
    ASSERT_TRUE(source.ok());
    EXPECT_TRUE(*source->FetchOptional("config.json"));
    EXPECT_FALSE(*source->FetchOptional("chat_template.jinja"));
    EXPECT_THAT(*source->FetchWeights(), ElementsAre(source->folder() / kWeights));
  };
  start();
  hub.state()->requests.clear();
  start();
  ASSERT_EQ(hub.state()->requests.size(), 1);
  EXPECT_EQ(hub.state()->requests[0].method, "HEAD");
}

TEST_F(HubTest, StartsFromTheCacheWhenTheHubIsDownOrSilent) {
  hub.state()->is_down = true;
  EXPECT_THAT(Fetch("config.json"), HasSubstr("answered HTTP status 503"));
  hub.state()->is_down = false;
  ASSERT_EQ(Fetch("config.json"), "hello\n");

  hub.state()->is_down = true;
  EXPECT_EQ(Fetch("config.json"), "hello\n");
  EXPECT_THAT(Fetch(kWeights), testing::ContainsRegex("not in the cache, and .*503"));

  hub.state()->is_silent = true;
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(Fetch("config.json"), "hello\n");
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(8));
}

TEST_F(HubTest, OfflineModeSendsNothing) {
  EXPECT_THAT(Fetch("config.json", {.offline = true}), HasSubstr("offline mode is on"));
  EXPECT_TRUE(hub.state()->requests.empty());
  ASSERT_EQ(Fetch("config.json"), "hello\n");

  hub.state()->requests.clear();
  setenv("HF_HUB_OFFLINE", "True", 1);
  EXPECT_EQ(Fetch("config.json"), "hello\n");
  EXPECT_THAT(Fetch(kWeights), HasSubstr("offline mode is on"));
  EXPECT_FALSE(*ModelSource::Open(MockHub::kName)->FetchOptional("never_asked.json"));
  EXPECT_TRUE(hub.state()->requests.empty());
}

TEST_F(HubTest, FollowsRevisionsAndKeepsUnchangedFiles) {
  ASSERT_EQ(Fetch(kWeights), weights);
  ASSERT_EQ(Fetch("config.json"), "hello\n");
  hub.state()->commit = std::string(40, 'b');
  hub.state()->files["config.json"] = "newer";
  EXPECT_EQ(Fetch("config.json"), "newer");
  EXPECT_EQ(Fetch(kWeights), weights);
  EXPECT_EQ(Ranges().size(), 1);

  EXPECT_EQ(Fetch("config.json", {.revision = commit, .offline = true}), "hello\n");
  EXPECT_EQ(Fetch("config.json", {.revision = "refs/pr/1"}), "newer");
  EXPECT_EQ(Fetch("config.json", {.revision = "refs/pr/1", .offline = true}), "newer");
  EXPECT_EQ(Fetch("config.json", {.revision = "v9"}), "acme/tiny has no revision v9");
  EXPECT_THAT(Fetch("config.json", {.revision = "../x"}), HasSubstr("not a valid revision"));
}

TEST_F(HubTest, OpensARepositoryThatHoldsOnlyATokenizer) {
  hub.state()->files = {{"tokenizer.json", "{}"}, {"empty.txt", ""}};
  EXPECT_EQ(Fetch("tokenizer.json"), "{}");
  EXPECT_EQ(Fetch("empty.txt"), "");
  EXPECT_THAT(ModelSource::Open(MockHub::kName)->FetchWeights().error().message,
              HasSubstr("has no safetensors weights"));
}

TEST_F(HubTest, NamesWhyAModelCannotBeOpened) {
  EXPECT_THAT(Fetch(kWeights, {}, "acme/typo"), HasSubstr("neither a folder nor a model"));
  EXPECT_THAT(Fetch(kWeights, {}, MockHub::kGatedName), HasSubstr("is gated"));
  for (const char* name : {"./absent", "/absent/model", "a/b/c", "a--b", "a/", "", "a\nb"}) {
    EXPECT_THAT(Fetch(kWeights, {}, name), HasSubstr("No such file or directory")) << name;
  }
  EXPECT_TRUE(fs::is_empty(home.path()));
}

TEST_F(HubTest, SendsTheTokenToTheHubAndNotToStorage) {
  ASSERT_TRUE(WriteFileAtomically(home.path() / "token", MockHub::kToken + std::string("\n")).ok());
  EXPECT_EQ(Fetch(kWeights, {}, MockHub::kGatedName), weights);
  EXPECT_EQ(Ranges().size(), 1);
  const auto state = hub.state();
  for (const MockHub::Request& request : state->requests) {
    EXPECT_EQ(request.authorization.empty(), request.is_storage);
  }
}

TEST_F(HubTest, FetchesEachShardOnce) {
  hub.state()->files = {
      {kIndex,
       R"({"weight_map": {"x": "2.safetensors", "y": "1.safetensors", "z": "2.safetensors"}})"},
      {"1.safetensors", "one"},
      {"2.safetensors", "two"}};
  for (const bool offline : {false, true}) {
    const auto shards = ModelSource::Open(MockHub::kName, {.offline = offline})->FetchWeights();
    ASSERT_TRUE(shards.ok()) << shards.error().message;
    EXPECT_THAT(*shards, ElementsAre(snapshot / "1.safetensors", snapshot / "2.safetensors"));
  }
  EXPECT_EQ(Ranges().size(), 2);
}

TEST_F(HubTest, ReadsAFolderAndStaysInIt) {
  const fs::path folder = home.path() / "model";
  fs::create_directory(folder);
  ASSERT_TRUE(WriteFileAtomically(folder / "config.json", "local").ok());
  ASSERT_TRUE(WriteFileAtomically(home.path() / "outside", "").ok());
  EXPECT_EQ(Fetch("config.json", {}, folder), "local");
  EXPECT_THAT(Fetch("tokenizer.json", {}, folder), HasSubstr("has no tokenizer.json"));
  EXPECT_THAT(Fetch("config.json", {}, folder / "config.json"), HasSubstr("is a file"));
  for (const std::string& file : {std::string("../outside"), (home.path() / "outside").string()}) {
    EXPECT_THAT(Fetch(file, {}, folder), HasSubstr("is not a file within"));
  }
  for (const auto& [index, cause] : std::map<std::string, std::string>{
           {R"({"weight_map": {"x": "../outside"}})", "not a file in its folder"},
           {R"({"weight_map": {"x": 1}})", "not a file in its folder"},
           {R"({"weight_map": {"x": "lost.safetensors"}})", "has no lost.safetensors"},
           {"[]", "has no weight_map"},
           {R"({"weight_m)", "not valid JSON"}}) {
    ASSERT_TRUE(WriteFileAtomically(folder / kIndex, index).ok());
    EXPECT_THAT(ModelSource::Open(folder)->FetchWeights().error().message, HasSubstr(cause));
  }
  EXPECT_TRUE(hub.state()->requests.empty());
}

TEST_F(HubTest, VariablesTakePrecedenceAsInHuggingfaceHub) {
  setenv("HOME", home.path().c_str(), 1);
  unsetenv("HF_HOME");
  EXPECT_EQ(hub::ReadSettings()->cache, home.path() / ".cache/huggingface/hub");
  setenv("XDG_CACHE_HOME", "/x", 1);
  EXPECT_EQ(hub::ReadSettings()->cache, "/x/huggingface/hub");
  setenv("HF_HOME", "~/h", 1);
  EXPECT_EQ(hub::ReadSettings()->cache, home.path() / "h/hub");
  setenv("HF_HUB_CACHE", "/c", 1);
  EXPECT_EQ(hub::ReadSettings()->cache, "/c");

  setenv("HF_TOKEN", " a\r\n", 1);
  EXPECT_EQ(hub::ReadSettings()->token, "a");
  setenv("CURL_CA_BUNDLE", "/curl.pem", 1);
  EXPECT_EQ(hub::ReadSettings()->ca_bundle, "/curl.pem");
  setenv("SSL_CERT_FILE", "/ssl.pem", 1);
  EXPECT_EQ(hub::ReadSettings()->ca_bundle, "/ssl.pem");
  setenv("HF_ENDPOINT", "no-scheme", 1);
  EXPECT_FALSE(hub::ReadSettings().ok());
}

}  // namespace
}  // namespace sordino
