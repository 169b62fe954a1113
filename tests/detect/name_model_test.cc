// tests/python/test_name_model.py compares the model with transformers.
#include "detect/name_model.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <functional>
#include <future>
#include <numeric>
#include <random>
#include <string>

#include "base/files.h"
#include "detect/bert/model.h"
#include "model/cpu/cpu_device.h"
#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/scratch_folder.h"
#include "support/taint.h"

namespace sordino {
namespace {

using testing::ElementsAre;

constexpr size_t kTokens = 80;
constexpr size_t kHidden = 40;
constexpr size_t kInner = 72;
constexpr size_t kPositions = 32;
constexpr size_t kClasses = 5;

// There are letters enough for the matcher to hash them, and the other pieces are probed.
std::string Vocabulary() {
  std::string lines =
      "[PAD]\n[UNK]\n[CLS]\n[SEP]\nAda\nLove\nLovel\n##lace\n##ace\n,\n中\nJos\n##é\n";
  for (char letter = 'a'; letter <= 'z'; ++letter) lines += fmt::format("{0}\n##{0}\n", letter);
  return lines;
}

class RandomSafetensors {
 public:
  void Add(const std::string& name, const std::vector<size_t>& shape) {
    const size_t start = values_.size();
    values_.resize(start + std::reduce(shape.begin(), shape.end(), size_t{1}, std::multiplies()));
    const float centre = name.ends_with("LayerNorm.weight") ? 1 : 0;
    const float reach = name.ends_with("word_embeddings.weight") ? 2 : 0.2F;
    std::uniform_real_distribution<float> values(centre - reach, centre + reach);
    for (float& value : std::span(values_).subspan(start)) value = values(random_);
    header_ += fmt::format(R"(,"{}":{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})", name,
                           shape, start * sizeof(float), values_.size() * sizeof(float));
  }

  void AddWithBias(const std::string& name, const std::vector<size_t>& shape) {
    Add(name + ".weight", shape);
    Add(name + ".bias", {shape[0]});
  }

  std::string Bytes() const {
    const std::string header = "{" + header_.substr(1) + "}";
    const uint64_t size = header.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header +
           std::string(reinterpret_cast<const char*>(values_.data()),
                       values_.size() * sizeof(float));
  }

 private:
  std::mt19937 random_{1};
  std::string header_;
  std::vector<float> values_;
};

std::string TinyWeights() {
  RandomSafetensors file;
  file.Add("bert.embeddings.word_embeddings.weight", {kTokens, kHidden});
  file.Add("bert.embeddings.position_embeddings.weight", {kPositions, kHidden});
  file.Add("bert.embeddings.token_type_embeddings.weight", {2, kHidden});
  file.AddWithBias("bert.embeddings.LayerNorm", {kHidden});
  const std::string layer = "bert.encoder.layer.0.";
  for (const char* name : {"self.query", "self.key", "self.value", "output.dense"}) {
    file.AddWithBias(layer + "attention." + name, {kHidden, kHidden});
  }
  file.AddWithBias(layer + "attention.output.LayerNorm", {kHidden});
  file.AddWithBias(layer + "intermediate.dense", {kInner, kHidden});
  file.AddWithBias(layer + "output.dense", {kHidden, kInner});
  file.AddWithBias(layer + "output.LayerNorm", {kHidden});
  file.AddWithBias("classifier", {kClasses, kHidden});
  return file.Bytes();
}

class NameModel : public testing::Test {
 protected:
  NameModel() {
    Write("config.json", fmt::format(R"({{
        "model_type": "bert", "architectures": ["BertForTokenClassification"], "vocab_size": {},
        "hidden_size": {}, "intermediate_size": {}, "max_position_embeddings": {},
        "num_hidden_layers": 1, "num_attention_heads": 2,
        "id2label": {{"0": "B-PER", "1": "I-PER", "2": "O", "3": "B-MISC", "4": "DRUG"}}}})",
                                     kTokens, kHidden, kInner, kPositions));
    Write("tokenizer_config.json", R"({"do_lower_case": false})");
    Write("vocab.txt", Vocabulary());
    Write("model.safetensors", TinyWeights());
  }

  ModelSource Source() const { return *ModelSource::Open(folder_.path()); }
  std::unique_ptr<Detector> Load() const { return *LoadNameModel(Source(), NewCpuDevice(1)); }

  // Several windows, with every kind of character.
  static SecretText LongText() {
    return Classify("Ada Lovelace, and\u00A0José wrote\tto 中中 in the l\u200Bate Qing " +
                    std::string(101, 'x') + " about engines that weave algebraic patterns");
  }

 private:
  void Write(const char* name, const std::string& content) const {
    Check(WriteFileAtomically(folder_.path() / name, content).ok());
  }

  ScratchFolder folder_;
};
using NameModelTaint = NameModel;

TEST(WordPieces, TakesTheLongestPieceAndNeverGoesBack) {
  const auto pieces = *bert::WordPieces::Compile(Vocabulary());
  ForEachCpuClass([&] {
    const bert::Pieces found = pieces.Encode(Classify("Lovelace,José AdaX 中A\u200Bda"));
    EXPECT_THAT(PeekAll(found.ids), ElementsAre(6, 8, 9, 11, 12, 1, 10, 4));
    EXPECT_THAT(PeekAll(found.begins), ElementsAre(0, 5, 8, 9, 12, 15, 20, 23));
    EXPECT_THAT(PeekAll(found.opens_word), ElementsAre(1, 0, 1, 1, 0, 1, 1, 1));
  });
}

TEST(WordPieces, LabelsCoverWholeWordsAndTheSpaceWithinAName) {
  const auto pieces = *bert::WordPieces::Compile(Vocabulary());
  const auto labelled = [&](std::string_view text, const std::vector<uint8_t>& labels) {
    std::string digits = PeekText(LabelWords(pieces.Encode(Classify(text)), Classify(labels)));
    for (char& digit : digits) digit += '0';
    return digits;
  };
  EXPECT_EQ(labelled(" Ada  Lovelace, José a ", {1, 1, 0, 0, 2, 1, 3}), "011111111111110022222030");
  EXPECT_EQ(labelled("Lovelace", {0, 1}), "00000000");
  EXPECT_EQ(labelled("A\u200Bda \x01z", {1, 2}), "111111002");
}

TEST_F(NameModel, NamesItsTypesAsPresidioDoes) {
  EXPECT_THAT(Load()->types(), ElementsAre("PERSON", "OTHER_NAME", "DRUG"));
}

TEST_F(NameModel, TextWithoutWordsHasNoLabels) {
  const auto model = Load();
  EXPECT_TRUE(model->Label({})->empty());
  EXPECT_THAT(PeekAll(*model->Label(Classify(" \x01\n"))), ElementsAre(0, 0, 0));
}

TEST_F(NameModel, CallersDoNotDisturbEachOther) {
  const auto model = Load();
  const auto labels_hold = [&](const SecretText& text) {
    return std::async(std::launch::async, [&model, text, alone = PeekText(*model->Label(text))] {
      for (int i = 0; i < 200; ++i) {
        if (PeekText(*model->Label(text)) != alone) return false;
      }
      return true;
    });
  };
  auto first = labels_hold(LongText());
  auto second = labels_hold(Classify("a b c d e f g"));
  EXPECT_TRUE(first.get());
  EXPECT_TRUE(second.get());
}

TEST_F(NameModel, CpuClassesAgree) {
  std::vector<float> first;
  ForEachCpuClass([&] {
    const auto model = *bert::Model::Load(Source(), WeightFormat::kF32, NewCpuDevice(2));
    const auto logits = PeekAll(model.classifier->Logits(model.word_pieces.Encode(LongText())));
    ASSERT_GT(logits.size(), 2 * kPositions * kClasses);
    if (first.empty()) first = logits;
    EXPECT_THAT(logits, testing::Pointwise(testing::FloatNear(1e-3F), first));
  });
}

TEST_F(NameModelTaint, NoBranchOrAddressDependsOnTheText) {
  ForEachCpuClass([&] {
    const auto model = Load();
    const SecretText text = LongText();
    SecretText labels;
    EXPECT_EQ(CountLeaks([&] { labels = *model->Label(text); }), 0);
    EXPECT_TRUE(IsTainted(labels));
  });
}

TEST_F(NameModelTaint, AnOrdinaryLookUpOfWordsIsCaught) {
  const SecretText word = Classify("Ada");
  const std::string vocabulary = Vocabulary();
  volatile size_t place = 0;
  EXPECT_GT(CountLeaks([&] {
              place = vocabulary.find(reinterpret_cast<const char*>(word.data()), 0, word.size());
            }),
            0);
}

}  // namespace
}  // namespace sordino
