#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "model/cpu/cpu_device.h"
#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino {
namespace {

using Shares = std::map<uint32_t, double>;

class Logits {
 public:
  explicit Logits(const std::vector<float>& values)
      : tokens_(values.size()), tensor_(device_->NewTensor(1, tokens_)) {
    device_->Write(Classify(values), *tensor_);
  }

  void LimitTo(size_t tokens) { tokens_ = tokens; }

  Sampled Sample(const SampleJob& job) const {
    return device_->Sample(*tensor_, tokens_, {&job, 1})[0];
  }

  // How often each token is chosen, over evenly spaced draws.
  Shares Tally(const Sampling& sampling) const {
    constexpr int kDraws = 1000;
    Shares shares;
    for (int i = 0; i < kDraws; ++i) {
      const float draw = (static_cast<float>(i) + 0.5F) / kDraws;
      shares[Peek(Sample({sampling, draw, {}}).chosen.token)] += 1.0 / kDraws;
    }
    return shares;
  }

 private:
  std::unique_ptr<Device> device_ = NewCpuDevice(1);
  size_t tokens_;
  std::unique_ptr<Tensor> tensor_;
};

std::vector<float> FourLikelyTokens() {
  std::vector<float> logits(101, -1000);
  for (const auto& [token, share] : Shares{{70, 0.4}, {3, 0.3}, {100, 0.2}, {19, 0.1}}) {
    logits[token] = static_cast<float>(std::log(share) + 7);
  }
  return logits;
}

void ExpectShares(const Sampling& sampling, const Shares& weights) {
  double total = 0;
  for (const auto& [token, weight] : weights) total += weight;
  ForEachCpuClass([&] {
    Shares shares = Logits(FourLikelyTokens()).Tally(sampling);
    EXPECT_EQ(shares.size(), weights.size());
    for (const auto& [token, weight] : weights) EXPECT_NEAR(shares[token], weight / total, 0.003);
  });
}

TEST(Sampler, DrawsFromTheSoftmax) {
  ExpectShares({}, {{70, 4}, {3, 3}, {100, 2}, {19, 1}});
  ExpectShares({.temperature = 0.5}, {{70, 16}, {3, 9}, {100, 4}, {19, 1}});
  ExpectShares({.temperature = 0}, {{70, 1}});
}

TEST(Sampler, AppliesEachLimit) {
  ExpectShares({.top_k = 2}, {{70, 4}, {3, 3}});
  ExpectShares({.top_k = 5000}, {{70, 4}, {3, 3}, {100, 2}, {19, 1}});
  ExpectShares({.top_p = 0.8F}, {{70, 4}, {3, 3}, {100, 2}});
  ExpectShares({.top_p = 0}, {{70, 1}});
  ExpectShares({.min_p = 0.6F}, {{70, 4}, {3, 3}});
  // top_p is a share of what top_k leaves.
  ExpectShares({.top_p = 0.75F, .top_k = 3}, {{70, 4}, {3, 3}});
}

TEST(Sampler, LogprobsAreTheModelsOwn) {
  ForEachCpuClass([] {
    const Sampled sampled = Logits(FourLikelyTokens()).Sample({{.temperature = 0}, 0.0F, 3});
    EXPECT_NEAR(Peek(sampled.chosen.logprob), std::log(0.4), 1e-4);
    ASSERT_EQ(sampled.top.size(), 3);
    EXPECT_EQ(Peek(sampled.top[1].token), 3);
    EXPECT_EQ(Peek(sampled.top[2].token), 100);
    EXPECT_NEAR(Peek(sampled.top[2].logprob), std::log(0.2), 1e-4);
  });
}

TEST(Sampler, NeverChoosesARowThatHasNoToken) {
  std::vector<float> values(520);
  values[515] = 50;
  values[7] = 30;
  Logits logits(values);
  EXPECT_EQ(logits.Tally({}).begin()->first, 515);
  logits.LimitTo(512);
  EXPECT_EQ(logits.Tally({}).rbegin()->first, 7);
  for (const ScoredToken& top : logits.Sample({{}, 0.5F, kMaxTopLogprobs}).top) {
    EXPECT_LT(Peek(top.token), 512);
  }
}

TEST(SamplerTaint, NoOptionBranchesOnLogits) {
  ForEachCpuClass([] {
    const Logits logits(FourLikelyTokens());
    for (const Sampling& sampling :
         {Sampling{.temperature = 0}, Sampling{.top_p = 0.9F, .min_p = 0.1F, .top_k = 3}}) {
      Sampled sampled;
      EXPECT_EQ(CountLeaks([&] { sampled = logits.Sample({sampling, 0.3F, 2}); }), 0);
      EXPECT_TRUE(IsTainted(std::span(&sampled.chosen.token, 1)));
      EXPECT_TRUE(IsTainted(sampled.top));
    }
  });
}

TEST(SamplerTaint, ASortIsCaught) {
  std::vector<Secret<float>> logits = Classify(FourLikelyTokens());
  const auto value = [](Secret<float> logit) { return logit.raw(); };
  EXPECT_GT(CountLeaks([&] { std::ranges::sort(logits, {}, value); }), 0);
}

}  // namespace
}  // namespace sordino
