#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"
#include "tokenizer/pipeline_encoder.h"
#include "tokenizer/plain_bpe.h"

namespace sordino::tokenizer {
namespace {

std::unique_ptr<PipelineEncoder> Compile(const EncoderDefinition& definition, size_t threads = 1) {
  return *PipelineEncoder::Compile(definition, {.threads = threads});
}

std::unique_ptr<PipelineEncoder> CompileOtro(const EncoderDefinition& definition) {
  return *PipelineEncoder::Compile(definition,
                                   {.backend = TokenizerBackend::kOtro, .longest_tokens = 1});
}

void ExpectPlainIds(const BpeModel& model, const std::vector<std::string>& texts) {
  const auto encoder = Compile({{}, model, {}});
  const auto otro = CompileOtro({{}, model, {}});
  const PlainBpe plain(model);
  for (const std::string& text : texts) {
    const std::vector<uint32_t> expected = plain.Encode(text);
    ForEachCpuClass(
        [&] { ASSERT_EQ(PeekAll(encoder->Encode(Classify(text), {})), expected) << text; });
    ASSERT_EQ(PeekAll(otro->Encode(Classify(text), {})), expected) << text;
  }
}

TEST(Encoder, AgreesWithAMergeLoopWhateverTheOrderOfMerges) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000 && !HasFailure(); ++trial) {
    const std::string_view alphabet = std::string_view("abc").substr(random() % 3);
    BpeModel model = RandomModel(random, alphabet, 1 + random() % 60, trial % 4 < 2 ? 10 : 128);
    if (trial % 2) std::ranges::shuffle(model.merges, random);
    std::vector<std::string> texts(6);
    for (std::string& text : texts) text = RandomText(random, model, random() % 200);
    ExpectPlainIds(model, texts);
  }
}

TEST(Encoder, AgreesWithAMergeLoopOnLargeTablesAndAcrossBlocks) {
  std::mt19937 random(2);
  const BpeModel model = RandomModel(random, "abcdefghijklmnopqrstuvwxyz0123456789", 200'000, 12);
  std::vector<std::string> texts;
  for (const size_t size : {1, 63, 64, 65, 256, 600, 1023, 1024, 1025, 2500, 4096, 4097, 9000}) {
    texts.push_back(RandomText(random, model, size).substr(0, size));
  }
  texts.emplace_back(5000, 'a');
  ExpectPlainIds(model, texts);
}

TEST(Encoder, MakesTokensOfTheGreatestLength) {
  std::mt19937 random(3);
  BpeModel model = RandomModel(random, "a", 0, 0);
  for (uint32_t half = 'a'; model.spellings[half].size() < kMaxKeyBytes;) {
    model.merges.push_back({half, half, static_cast<uint32_t>(model.spellings.size())});
    model.spellings.push_back(model.spellings[half] + model.spellings[half]);
    half = model.merges.back().result;
  }
  ExpectPlainIds(model, {std::string(127, 'a'), std::string(128, 'a'), std::string(1279, 'a')});
}

TEST(Encoder, ThreadsChangeNothing) {
  std::mt19937 random(4);
  const EncoderDefinition definition{{}, RandomModel(random, "abc", 500, 40), {}};
  const SecretText text = Classify(RandomText(random, definition.model, 100'000));
  EXPECT_EQ(PeekAll(Compile(definition, 3)->Encode(text, {})),
            PeekAll(Compile(definition, 1)->Encode(text, {})));
}

TEST(Encoder, MergesCannotMakeASpecialTokenOfLiteralText) {
  std::mt19937 random(5);
  BpeModel model = RandomModel(random, "a", 0, 0);
  model.spellings.emplace_back("<>");
  model.merges.push_back({'<', '>', 256});
  model.ignore_merges = true;
  const auto encoder = Compile({{}, model, {{.content = "<>", .id = 256, .special = true}}});
  using Ids = std::vector<uint32_t>;
  EXPECT_EQ(PeekAll(encoder->Encode(Classify("<>"), {})), Ids{256});
  EXPECT_EQ(PeekAll(encoder->Encode(Classify("<>"), SecretText{2, 0})), (Ids{'<', '>'}));
}

// Between them, they have every stage.
std::vector<Pipeline> EveryPipeline() {
  std::vector<Pipeline> pipelines(7);
  pipelines[0].pattern = Pattern::kDigitsThenGpt2;
  pipelines[1].pattern = Pattern::kLlama3;
  pipelines[2].pattern = Pattern::kGptOss;
  pipelines[3].pattern = Pattern::kQwen;
  pipelines[3].nfc = true;
  pipelines[4].normalizer = {true, Prefix::kAll};
  pipelines[5].pre_tokenizer = {true, Prefix::kFirstIfItLacksOne};
  pipelines[6].pre_tokenizer = {true, Prefix::kAllThatLackOne};
  pipelines[6].pattern = Pattern::kSpaces;
  return pipelines;
}

constexpr std::string_view kSecret =
    "It's 4821 <s> a\u0301\u0323 \u1100\u1161\u11A8 \u0958 \u2581the\r\n\x04 word <mask>\U0001F600";

void ExpectNoLeak(const PipelineEncoder& encoder, std::string_view secret) {
  const SecretText text = Classify(secret);
  const SecretText literal = Classify(std::string(secret.size(), 0));
  Encoding encoding;
  EXPECT_EQ(CountLeaks([&] { encoding = encoder.EncodeWithOffsets(text, literal); }), 0);
  for (const auto* values : {&encoding.tokens, &encoding.begins, &encoding.ends}) {
    EXPECT_TRUE(IsTainted(*values));
  }
}

TEST(EncoderTaint, NoStageDependsOnTheText) {
  std::mt19937 random(6);
  EncoderDefinition definition;
  definition.model = RandomModel(random, "the word", 1000, 40);
  definition.model.spellings[4].clear();
  definition.model.ignore_merges = true;
  definition.added_tokens = {{.content = "<s>", .id = 5000, .special = true, .rstrip = true},
                             {.content = "<mask>", .id = 5001, .normalized = true, .lstrip = true},
                             {.content = "word", .id = 5002, .single_word = true}};
  for (const Pipeline& pipeline : EveryPipeline()) {
    definition.pipeline = pipeline;
    ExpectNoLeak(*Compile(definition), kSecret);
    // Its control flow is declassified, and nothing else may show.
    ExpectNoLeak(*CompileOtro(definition), kSecret);
  }
}

TEST(EncoderTaint, NorDoesALongTextWithLargeTables) {
  std::mt19937 random(7);
  const BpeModel model = RandomModel(random, "abcdefghijklmnopqrstuvwxyz0123456789", 60'000, 5);
  ExpectNoLeak(*Compile({{}, model, {}}), RandomText(random, model, 5000));
}

TEST(EncoderTaint, AMergeLoopIsCaught) {
  std::mt19937 random(8);
  const BpeModel model = RandomModel(random, "the word", 100, 10);
  const PlainBpe plain(model);
  const SecretText text = Classify(kSecret);
  const std::string_view bytes(reinterpret_cast<const char*>(text.data()), text.size());
  EXPECT_GT(CountLeaks([&] { plain.Encode(bytes); }), 0);
}

}  // namespace
}  // namespace sordino::tokenizer
