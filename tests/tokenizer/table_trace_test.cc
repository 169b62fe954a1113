// Whether the slots that OTRO's back end reads tell two prompts apart.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "oram/replica_pool.h"
#include "tokenizer/merge_loop.h"
#include "tokenizer/pipeline_encoder.h"
#include "tokenizer/plain_bpe.h"

namespace sordino::tokenizer {
namespace {

using oram::SqrtOram;
using Trace = std::vector<uint32_t>;

enum class Fault { kNone, kReusedReplica, kNoPadding };

// Reads a copy of one replica, or a fresh one that it does not pad.
class LeakyStore final : public oram::BlockStore {
 public:
  LeakyStore(const oram::BlockTable& table, Fault fault, Trace& trace)
      : oram_(table), fault_(fault), trace_(trace) {
    oram_.Reshuffle();
  }

  size_t bytes() const override { return 0; }
  std::unique_ptr<oram::BlockReader> Open() override {
    if (fault_ != Fault::kReusedReplica) oram_.Reshuffle();
    return std::make_unique<Reader>(*this);
  }

 private:
  struct Reader final : oram::BlockReader {
    explicit Reader(LeakyStore& of) : store(of), oram(of.oram_) {}
    ~Reader() override {
      if (store.fault_ != Fault::kNoPadding) oram.Pad();
      store.trace_.assign(oram.trace().begin(), oram.trace().end());
    }
    void Read(std::span<const oram::Index> indices, std::span<oram::Word> blocks) override {
      oram.Read(indices, blocks);
    }
    LeakyStore& store;
    SqrtOram oram;
  };

  SqrtOram oram_;
  Fault fault_;
  Trace& trace_;
};

// How many standard deviations the two prompts' counts lie apart, by a chi-squared test.
double Separation(const std::map<uint64_t, std::array<double, 2>>& counts) {
  double statistic = 0;
  for (const auto& [feature, n] : counts) statistic += std::pow(n[0] - n[1], 2) / (n[0] + n[1]);
  const auto cells = static_cast<double>(counts.size());
  return (statistic - cells) / std::sqrt(2 * cells);
}

// The largest separation, over the slots read, their order, and their number.
double SeparationWith(Fault fault) {
  std::mt19937 random(1);
  const BpeModel model = RandomModel(random, "abcdefgh", 1500, 8);
  // Of one length. The second repeats itself, and has a pair that is no token.
  const std::array<std::string, 2> prompts = {RandomText(random, model, 20).substr(0, 20),
                                              "abababababzzzzzzzzzz"};
  Trace trace;
  const auto record = [&](const SqrtOram& spent) {
    trace.assign(spent.trace().begin(), spent.trace().end());
  };
  const auto make_store = [&](const auto& table) -> std::unique_ptr<oram::BlockStore> {
    if (fault != Fault::kNone) return std::make_unique<LeakyStore>(table, fault, trace);
    return std::make_unique<oram::ReplicaPool>(table, oram::PoolOptions{.on_spent = record});
  };
  const auto encoder = *PipelineEncoder::CompileWith(
      {{}, model, {}}, [&](const BpeModel& own) -> Result<std::unique_ptr<Merger>> {
        return std::make_unique<MergeLoop>(own, make_store);
      });

  std::array<std::map<uint64_t, std::array<double, 2>>, 4> counts;
  for (int run = 0; run < 2000; ++run) {
    const int which = run % 2;
    encoder->Encode(Classify(prompts[which]), {});
    for (size_t i = 0; i < trace.size(); ++i) {
      ++counts[0][trace[i]][which];
      ++counts[1][i << 32 | trace[i] / 64][which];
      if (i > 0) ++counts[2][trace[i] - trace[i - 1]][which];
    }
    ++counts[3][trace.size()][which];
  }
  double largest = 0;
  for (const auto& feature : counts) largest = std::max(largest, Separation(feature));
  return largest;
}

TEST(TableTrace, DoesNotTellTwoPromptsApart) {
  EXPECT_LT(SeparationWith(Fault::kNone), 7);
  EXPECT_GT(SeparationWith(Fault::kReusedReplica), 50);
  EXPECT_GT(SeparationWith(Fault::kNoPadding), 50);
}

TEST(TableTrace, ARequestThatGivesUpStillPadsItsEpoch) {
  std::mt19937 random(2);
  const BpeModel model = RandomModel(random, "abc", 200, 8);
  size_t epochs = 0;
  const MergeLoop loop(model, [&](const oram::BlockTable& table) {
    const auto check = [&, epoch = SqrtOram::EpochOf(table.blocks())](const SqrtOram& spent) {
      epochs += spent.trace().size() == epoch ? 1 : 1'000'000;
    };
    return std::make_unique<oram::ReplicaPool>(table, oram::PoolOptions{.on_spent = check});
  });
  const auto epochs_of = [&](bool goes_on) {
    Text text;
    for (size_t i = 0; i < 3 * MergeLoop::kChunkCells; ++i)
      text.cells.push_back(TextCell("abc "[random() % 4]));
    epochs = 0;
    loop.Encode(text, [&](std::span<const Token>) { return goes_on; });
    return epochs;
  };
  const size_t whole = epochs_of(true);
  EXPECT_LT(whole, 1'000'000);
  EXPECT_NEAR(static_cast<double>(epochs_of(false)) / static_cast<double>(whole), 1.0 / 3, 0.1);
}

}  // namespace
}  // namespace sordino::tokenizer
