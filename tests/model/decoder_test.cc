// tests/python/test_families.py compares with transformers. These compare the decoder with itself.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "model/sequence.h"
#include "support/cpu_classes.h"
#include "support/taint.h"
#include "support/tiny_families.h"
#include "support/tiny_model.h"

namespace sordino {
namespace {

constexpr std::array kFormats = {WeightFormat::kInt8, WeightFormat::kBf16, WeightFormat::kF32};

float Distance(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = 0;
  for (size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

// Cuts the sequence at random, and runs each part amid parts of two others.
std::vector<float> RunInCompany(Decoder& decoder, const TestSequence& sequence, uint32_t seed) {
  std::mt19937 random(seed);
  const TestSequence before(RandomTokens(100, seed), 20);
  const TestSequence after(RandomTokens(100, seed + 1), 30);
  for (size_t first = 0, end = 0; first < sequence.tokens.size(); first = end) {
    end = std::min(sequence.tokens.size(), first + 1 + random() % 70);
    Batch batch;
    before.AddTo(batch, 0, 1 + random() % 100);
    sequence.AddTo(batch, first, end);
    after.AddTo(batch, 0, 1 + random() % 100);
    decoder.Forward(batch);
  }
  const std::vector<float> logits = PeekAll(decoder.ReadLogits(2));
  return {logits.begin() + kTinyRows, logits.end()};
}

TEST(Decoder, LogitsAreTheSameAloneAndInAnyBatch) {
  ForEachCpuClass([] {
    for (const WeightFormat format : kFormats) {
      for (const std::string_view family : {kQwen3, kGemma3}) {
        const auto decoder = NewTinyDecoder({family, format}, 40);
        const TestSequence sequence(RandomTokens(203, 1), 0);
        const std::vector<float> alone = sequence.Run(*decoder, 0, 203);
        EXPECT_EQ(sequence.Run(*decoder, 0, 203, 1), alone);
        EXPECT_EQ(RunInCompany(*decoder, sequence, 2), alone);
        EXPECT_EQ(sequence.Run(*NewTinyDecoder({family, format, 3}, 40), 0, 203), alone);
        EXPECT_NE(TestSequence(RandomTokens(203, 2), 0).Run(*decoder, 0, 203), alone);
      }
    }
  });
}

TEST(Decoder, EveryCpuClassAndFormatIsCloseToF32) {
  const TestSequence sequence(RandomTokens(150, 3), 0);
  const auto run = [&](WeightFormat format) {
    return sequence.Run(*NewTinyDecoder({.format = format}, 10), 0, 150);
  };
  const std::vector<float> exact = run(WeightFormat::kF32);
  EXPECT_GT(Distance(exact, std::vector<float>(exact.size())), 3);
  ForEachCpuClass([&] {
    EXPECT_LT(Distance(run(WeightFormat::kF32), exact), 0.005);
    EXPECT_LT(Distance(run(WeightFormat::kBf16), exact), 0.2);
    EXPECT_LT(Distance(run(WeightFormat::kInt8), exact), 0.9);
  });
}

TEST(Decoder, ScatteredPositionsGiveWhatARunOfThemGives) {
  const auto decoder = NewTinyDecoder({}, 10);
  const TestSequence sequence(RandomTokens(150, 4), 0);
  const std::vector<float> whole = sequence.Run(*decoder, 0, 150);
  Batch batch{{{sequence.pages, 5}}, {}, {0, 17, 18, 90, 149}, {4}};
  for (const uint32_t position : batch.positions) batch.tokens.push_back(sequence.tokens[position]);
  decoder->Forward(batch);
  EXPECT_EQ(PeekAll(decoder->ReadLogits(1)), whole);
}

// First-layer KV depends only on a token and its position, so with one layer a move is exact.
TEST(Decoder, MovedKeysMatchFreshOnes) {
  for (const std::string_view family : kTinyFamilies) {
    SCOPED_TRACE(family);
    std::string one_layer(family);
    one_layer.insert(1,
                     family == "{}" ? R"("num_hidden_layers": 1)" : R"("num_hidden_layers": 1,)");
    const auto decoder = NewTinyDecoder({one_layer, WeightFormat::kF32}, 100);
    const std::vector<Token> passage = RandomTokens(300, 5);
    const TestSequence donor(Join(RandomTokens(10, 6), passage), 80);
    const TestSequence receiver(Join(RandomTokens(900, 7), passage, RandomTokens(1, 8)), 0);
    donor.Run(*decoder, 0, 310);
    const std::vector<float> fresh = receiver.Run(*decoder, 0, 1201);
    const auto after_move = [&](size_t from) {
      decoder->MoveKv({donor.pages, from}, {receiver.pages, 900}, 300, RopeRange::kShort);
      return receiver.Run(*decoder, 1200, 1201);
    };
    EXPECT_GT(Distance(after_move(9), fresh), 0.1);
    EXPECT_LT(Distance(after_move(10), fresh), 0.005);
  }
}

TEST(DecoderTaint, NoBranchOrAddressDependsOnTokens) {
  ForEachCpuClass([] {
    for (const WeightFormat format : kFormats) {
      const auto decoder = NewTinyDecoder({kGemma3, format}, 12);
      const TestSequence sequence(RandomTokens(70, 9), 0);
      const TestSequence other(RandomTokens(40, 10), 6);
      Batch prefill;
      sequence.AddTo(prefill, 0, 70);
      Batch decode;
      other.AddTo(decode, 39, 40);
      EXPECT_EQ(CountLeaks([&] {
                  decoder->Forward(prefill);
                  decoder->MoveKv({sequence.pages, 3}, {other.pages, 0}, 39, RopeRange::kShort);
                  decoder->Forward(decode);
                }),
                0);
      EXPECT_TRUE(IsTainted(decoder->ReadLogits(1)));
    }
  });
}

TEST(DecoderTaint, AnOrdinaryEmbeddingLookUpIsCaught) {
  const std::vector<float> table(kTinyTokens);
  const Token token = RandomTokens(1, 11)[0];
  volatile float row = 0;
  EXPECT_GT(CountLeaks([&] { row = table[token.raw()]; }), 0);
}

}  // namespace
}  // namespace sordino
