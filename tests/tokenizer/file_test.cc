// Reading tokenizer.json, and decoding.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"
#include "tokenizer/detokenizer.h"
#include "tokenizer/encoder.h"

namespace sordino {
namespace {

using nlohmann::json;
using Ids = std::vector<uint32_t>;

enum : uint32_t { kSpace = 256, kA, kSpaceA, kLong, kHole, kBos };

json SentencePieceFile() {
  json file = json::parse(R"({
    "added_tokens": [{"id": 261, "content": "<s>", "special": true, "rstrip": true}],
    "normalizer": {"type": "Sequence", "normalizers": [
      {"type": "Prepend", "prepend": "▁"},
      {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
    "post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
      "special_tokens": {"<s>": {"ids": [261]}}},
    "decoder": {"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
      {"type": "ByteFallback"}, {"type": "Fuse"},
      {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
    "model": {"type": "BPE", "byte_fallback": true, "merges": ["▁ a"],
      "vocab": {"▁": 256, "a": 257, "▁a": 258, "▁considerably": 259}}})");
  for (int byte = 0; byte < 256; ++byte)
    file["model"]["vocab"][fmt::format("<0x{:02X}>", byte)] = byte;
  return file;
}

json ByteLevelFile() {
  return json::parse(R"({
    "added_tokens": [{"id": 3, "content": "<s>", "normalized": true, "single_word": true}],
    "normalizer": {"type": "NFC"},
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
      {"type": "Digits", "individual_digits": true},
      {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true}]},
    "decoder": {"type": "ByteLevel"},
    "model": {"merges": [["Ġ", "a"]], "vocab": {"Ġ": 0, "a": 1, "Ġa": 2}}})");
}

std::string Unpadded(const PaddedText& text) {
  const std::string bytes = PeekText(text.bytes);
  EXPECT_EQ(bytes.find_first_not_of('\0', Peek(text.length)), std::string::npos);
  return bytes.substr(0, Peek(text.length));
}

TEST(TokenizerFile, RefusesWhatItDoesNotSupportByName) {
  const auto refusal = [](json file, const char* patch) {
    file.merge_patch(json::parse(patch));
    const auto encoder = Encoder::Load(file);
    const auto detokenizer = Detokenizer::Load(file);
    return !encoder.ok()       ? encoder.error().message
           : !detokenizer.ok() ? detokenizer.error().message
                               : "";
  };
  EXPECT_EQ(refusal(ByteLevelFile(), "{}"), "");
  for (const auto& [patch, name] : std::vector<std::pair<const char*, const char*>>{
           {R"({"model": {"type": "Unigram"}})", "Unigram"},
           {R"({"model": {"dropout": 0.1}})", "dropout"},
           {R"({"model": {"end_of_word_suffix": "</w>"}})", "end_of_word_suffix"},
           {R"({"model": {"unk_token": "a"}})", "unk_token"},
           {R"({"model": {"merges": ["a a"]}})", "vocabulary lacks"},
           {R"({"model": {"vocab": {"b": -1}}})", "id"},
           {R"({"model": {"vocab": {"b": 1}}})", "same id"},
           {R"({"model": {"vocab": 7}})", "\"model\""},
           {R"({"truncation": {"max_length": 8}})", "truncation"},
           {R"({"normalizer": {"type": "NFKC"}})", "NFKC"},
           {R"({"pre_tokenizer": {"type": "Whitespace"}})", "Whitespace"},
           {R"({"pre_tokenizer": null})", "byte_fallback"},
           {R"({"pre_tokenizer": {"pretokenizers": [
                  {"type": "Split", "pattern": {"Regex": "x+"}, "behavior": "Isolated"},
                  {"type": "ByteLevel", "use_regex": false}]}})",
            "x+"},
           {R"({"post_processor": {"type": "BertProcessing"}})", "BertProcessing"},
           {R"({"decoder": {"type": "CTC"}})", "CTC"}}) {
    EXPECT_THAT(refusal(ByteLevelFile(), patch), testing::HasSubstr(name)) << patch;
  }
}

// Some value inside, each level as likely as the next.
json& RandomPart(json& value, std::mt19937& random) {
  if (!value.is_structured() || value.empty() || random() % 5 == 0) return value;
  return RandomPart(
      *std::next(value.begin(), std::ssize(value) - 1 - static_cast<int>(random() % value.size())),
      random);
}

TEST(TokenizerFile, ADamagedFileIsRefusedInOneLineOrWorks) {
  json oddities = json::parse(R"([null, true, false, -1, 0, 3, 1.5, 9000, 1e30, "", " ", "a", "▁",
      "a b", "\n", "\u0000", "Sequence", "Metaspace", "ByteLevel", "Split", [], [[]], {}])");
  oddities.push_back(std::string(200, 'a'));
  const std::vector<json> files = {SentencePieceFile(), ByteLevelFile()};
  std::mt19937 random(9);
  int loaded = 0;
  constexpr int kTrials = 4000;
  for (int trial = 0; trial < kTrials; ++trial) {
    json file = files[trial % 2];
    for (unsigned changes = 1 + random() % 3; changes > 0; --changes) {
      json other = random() % 3 ? oddities[random() % oddities.size()] : files[random() % 2];
      RandomPart(file, random) = RandomPart(other, random);
    }
    const auto encoder = Encoder::Load(file);
    const auto detokenizer = Detokenizer::Load(file);
    std::vector<Token> tokens = {0, 1, 300, UINT32_MAX};
    if (encoder.ok()) {
      ++loaded;
      tokens = (*encoder)->Encode(Classify(" a<s> a▁1 \n水"));
    } else {
      ASSERT_THAT(encoder.error().message, testing::MatchesRegex("[^\n]+"));
    }
    if (detokenizer.ok()) Unpadded((*detokenizer)->Decode(tokens, SpecialTokens::kKeep));
  }
  EXPECT_GT(loaded, kTrials / 50);
  EXPECT_LT(loaded, kTrials / 2);
}

TEST(Detokenizer, JoinsTokensInABufferOfOneSize) {
  const auto detokenizer = *Detokenizer::Load(SentencePieceFile());
  EXPECT_EQ(detokenizer->vocabulary_size(), kBos + 1);
  const auto tokens = Classify(Ids{kBos, kSpaceA, kHole, 0xC3, kBos + 1, 0xA9, UINT32_MAX, kLong});
  ForEachCpuClass([&] {
    const PaddedText text = detokenizer->Decode(tokens, SpecialTokens::kKeep);
    EXPECT_EQ(text.bytes.size(), tokens.size() * detokenizer->max_token_bytes());
    EXPECT_EQ(Unpadded(text), "<s> aé considerably");
    EXPECT_EQ(Unpadded(detokenizer->Decode(tokens, SpecialTokens::kSkip)), " aé considerably");
    EXPECT_EQ(Unpadded(detokenizer->Decode({}, SpecialTokens::kKeep)), "");
  });
}

std::string Stream(const Detokenizer& detokenizer, const Ids& ids) {
  TextStart start(detokenizer);
  std::string text;
  for (const Token token : Classify(ids)) {
    text += Unpadded(start.Trim(detokenizer.Decode({&token, 1}, SpecialTokens::kSkip)));
  }
  return text;
}

TEST(Detokenizer, AStreamLosesOnlyASpaceThatIsItsFirstByte) {
  const auto detokenizer = *Detokenizer::Load(SentencePieceFile());
  EXPECT_EQ(Stream(*detokenizer, {kBos, kSpaceA, kSpaceA}), "a a");
  EXPECT_EQ(Stream(*detokenizer, {kSpace, kSpaceA}), " a");
  EXPECT_EQ(Stream(*detokenizer, {kA, kSpaceA}), "a a");
  EXPECT_EQ(Stream(**Detokenizer::Load(ByteLevelFile()), {2, 2}), " a a");
}

TEST(DetokenizerTaint, NothingDependsOnTheTokens) {
  const auto detokenizer = *Detokenizer::Load(SentencePieceFile());
  const auto tokens = Classify(Ids{kBos, kSpaceA, kLong, 9999});
  PaddedText text;
  const auto decode = [&] {
    text = TextStart(*detokenizer).Trim(detokenizer->Decode(tokens, SpecialTokens::kSkip));
  };
  EXPECT_EQ(CountLeaks(decode), 0);
  EXPECT_TRUE(IsTainted(text.bytes));
  EXPECT_TRUE(IsTainted(std::span(&text.length, 1)));

  const std::vector<std::string> table(kBos + 1, "plain");
  std::string copy;
  EXPECT_GT(CountLeaks([&] { copy = table[tokens[0].raw()]; }), 0);
}

}  // namespace
}  // namespace sordino
