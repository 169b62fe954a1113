// tests/python/test_families.py compares with transformers. These compare the decoder with itself.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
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

// Spoils some positions' KV, and computes them again without saying which they are.
std::vector<float> RepairInSecret(Decoder& decoder, const TestSequence& sequence) {
  const std::vector<uint32_t> spoilt = {20, 21, 22, 23, 24, 47, 48, 90, 131, 147};
  Batch batch;
  for (const uint32_t position : spoilt) {
    decoder.MoveKv({sequence.pages, 3}, {sequence.pages, position}, 1, RopeRange::kShort);
    batch.tokens.push_back(sequence.tokens[position]);
    batch.positions.push_back(148);
  }
  const std::vector<Secret<uint32_t>> positions = Classify(spoilt);
  batch.sequences.push_back({.pages = sequence.pages,
                             .rows = spoilt.size(),
                             .hidden_positions = positions,
                             .first_hidden = 18});
  const std::vector<float> before = sequence.Run(decoder, 149, 150);
  decoder.Forward(batch);
  return before;
}

TEST(Decoder, RowsAtHiddenPositionsGiveWhatOpenOnesGive) {
  ForEachCpuClass([] {
    for (const TinyModel& model : {TinyModel{}, TinyModel{kGemma3, WeightFormat::kF32},
                                   TinyModel{kQwen2, WeightFormat::kF32}}) {
      const auto decoder = NewTinyDecoder(model, 10);
      const TestSequence sequence(RandomTokens(150, 4), 0);
      const std::vector<float> whole = sequence.Run(*decoder, 0, 150);
      EXPECT_GT(Distance(RepairInSecret(*decoder, sequence), whole), 0.05);
      EXPECT_LT(Distance(sequence.Run(*decoder, 149, 150), whole), 0.005);
    }
  });
}

TEST(Decoder, WatchedAttentionSumsToOneForEachHeadWhateverTheBatches) {
  ForEachCpuClass([] {
    const auto decoder = NewTinyDecoder({}, 20);
    const TestSequence sequence(RandomTokens(300, 4), 0);
    const auto watch = [&](size_t step) {
      std::vector<Secret<uint32_t>> attention(300);
      for (size_t first = 0; first < 300; first += step) {
        Batch batch;
        sequence.AddTo(batch, first, first + step);
        batch.sequences[0].attention = attention;
        batch.sequences[0].first_watched = 290;
        decoder->Forward(batch);
      }
      return PeekAll(attention);
    };
    const std::vector<uint32_t> attention = watch(300);
    EXPECT_EQ(watch(3), attention);
    // Ten rows of four heads, in the first of two layers.
    EXPECT_NEAR(std::reduce(attention.begin(), attention.end()) / kAttentionUnit, 40, 0.2);
  });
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

TEST(DecoderTaint, NoBranchOrAddressDependsOnHiddenPositions) {
  const auto decoder = NewTinyDecoder({kGemma3}, 10);
  const TestSequence sequence(RandomTokens(150, 4), 0);
  sequence.Run(*decoder, 0, 150);
  EXPECT_EQ(CountLeaks([&] { RepairInSecret(*decoder, sequence); }), 0);
}

TEST(DecoderTaint, AnOrdinaryEmbeddingLookUpIsCaught) {
  const std::vector<float> table(kTinyTokens);
  const Token token = RandomTokens(1, 11)[0];
  volatile float row = 0;
  EXPECT_GT(CountLeaks([&] { row = table[token.raw()]; }), 0);
}

}  // namespace
}  // namespace sordino
