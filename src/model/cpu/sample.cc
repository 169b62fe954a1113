// The sampler. It never sorts or indexes: each step is a fixed number of sweeps over the row.
#include <algorithm>
#include <cfloat>
#include <vector>

#include "model/cpu/kernels.h"
#include "oblivious/mask.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/sample.cc"
#include "base/simd.h"
#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

// A value for each token, padded to whole vectors.
using Row = std::vector<float>;

constexpr float kNever = -FLT_MAX;

// Ids are far below 2^24, so floats hold them exactly.
HWY_INLINE Floats IdsAt(size_t first) { return hn::Iota(kF, static_cast<float>(first)); }

// Each has the same value in every lane.
struct Best {
  Floats id;
  Floats value;
};

// The first of the highest values.
Best FindBest(const Row& row) {
  Floats values = hn::Set(kF, kNever);
  Floats ids = hn::Zero(kF);
  for (size_t i = 0; i < row.size(); i += kLanes) {
    const Floats next = hn::LoadU(kF, &row[i]);
    ids = Choose(hn::Gt(next, values), IdsAt(i), ids);
    values = hn::Max(next, values);
  }
  const Floats value = hn::MaxOfLanes(kF, values);
  return {hn::MinOfLanes(kF, Choose(hn::Lt(values, value), hn::Set(kF, FLT_MAX), ids)), value};
}

// The sum of term(values, index) over the row's vectors, in every lane.
template <typename Term>
HWY_INLINE Floats Total(const Row& row, Term term) {
  Floats sums[2] = {hn::Zero(kF), hn::Zero(kF)};
  for (size_t i = 0; i < row.size(); i += 2 * kLanes) {
    sums[0] = hn::Add(sums[0], term(hn::LoadU(kF, &row[i]), i));
    sums[1] = hn::Add(sums[1], term(hn::LoadU(kF, &row[i + kLanes]), i + kLanes));
  }
  return hn::SumOfLanes(kF, hn::Add(sums[0], sums[1]));
}

Floats Sum(const Row& row) {
  return Total(row, [](Floats values, size_t) HWY_ATTR { return values; });
}

// exp((logit - highest) / temperature), or zero where that is negligible.
Row WeightsOf(const Row& logits, Floats highest, float temperature) {
  const Floats scale = hn::Set(kF, kLog2E / std::max(temperature, 1e-20F));
  Row weights(logits.size());
  for (size_t i = 0; i < logits.size(); i += kLanes) {
    const Floats power = hn::Mul(hn::Sub(hn::LoadU(kF, &logits[i]), highest), scale);
    hn::StoreU(Choose(hn::Gt(power, hn::Set(kF, -99.0F)), Exp2(power), hn::Zero(kF)), kF,
               &weights[i]);
  }
  return weights;
}

void DropBelow(Floats threshold, Row& weights) {
  for (size_t i = 0; i < weights.size(); i += kLanes) {
    const Floats weight = hn::LoadU(kF, &weights[i]);
    hn::StoreU(Choose(hn::Lt(weight, threshold), hn::Zero(kF), weight), kF, &weights[i]);
  }
}

// Keeps the fewest top weights whose measure(weight) sums to `goal`, and any that tie with them.
// The threshold is found one bit at a time, since positive floats are ordered as their bits are.
template <typename Measure>
void KeepTop(Floats goal, Measure measure, Row& weights) {
  Floats threshold = hn::Zero(kF);
  for (int32_t bit = 1 << 29; bit != 0; bit /= 2) {
    const Floats trial = hn::Or(threshold, hn::BitCast(kF, hn::Set(kI, bit)));
    const Floats reached = Total(weights, [&](Floats weight, size_t) HWY_ATTR {
      return Choose(hn::Lt(weight, trial), hn::Zero(kF), measure(weight));
    });
    threshold = Choose(hn::Lt(reached, goal), threshold, trial);
  }
  DropBelow(hn::Min(threshold, hn::Set(kF, 1.0F)), weights);
}

// Lays the weights end to end, lane after lane, and finds the one that `draw` falls in. Only a
// token with some weight can be found, however the sums round.
Floats Draw(const Row& weights, float draw) {
  Floats lane_sums = hn::Zero(kF);
  for (size_t i = 0; i < weights.size(); i += kLanes) {
    lane_sums = hn::Add(lane_sums, hn::LoadU(kF, &weights[i]));
  }
  HWY_ALIGN float starts[kLanes];
  hn::Store(lane_sums, kF, starts);
  float total = 0;
  for (float& start : starts) total += std::exchange(start, total);

  const Floats point = hn::Sub(hn::Set(kF, draw * total), hn::Load(kF, starts));
  const Floats none = hn::Set(kF, -1.0F);
  Floats passed = hn::Zero(kF);
  Floats ids = none;
  for (size_t i = 0; i < weights.size(); i += kLanes) {
    const Floats weight = hn::LoadU(kF, &weights[i]);
    ids = Choose(hn::And(hn::Le(passed, point), hn::Gt(weight, hn::Zero(kF))), IdsAt(i), ids);
    passed = hn::Add(passed, weight);
  }
  const Floats last_lane = hn::MaxOfLanes(kF, Choose(hn::Gt(ids, none), IdsAt(0), none));
  return hn::SumOfLanes(kF, Choose(hn::Eq(IdsAt(0), last_lane), ids, hn::Zero(kF)));
}

Floats Pick(const Row& logits, const Best& best, const SampleJob& job) {
  const Sampling& sampling = job.sampling;
  if (sampling.temperature == 0 || sampling.top_k == 1) return best.id;
  Row weights = WeightsOf(logits, best.value, sampling.temperature);
  if (sampling.top_k != 0) {
    KeepTop(
        hn::Set(kF, static_cast<float>(sampling.top_k)),
        [](Floats) HWY_ATTR { return hn::Set(kF, 1.0F); }, weights);
  }
  if (sampling.top_p < 1) {
    KeepTop(
        hn::Mul(Sum(weights), hn::Set(kF, sampling.top_p)),
        [](Floats weight) HWY_ATTR { return weight; }, weights);
  }
  if (sampling.min_p > 0) DropBelow(hn::Set(kF, sampling.min_p), weights);
  return Draw(weights, job.draw.raw());
}

Floats Choice(const Row& logits, const Best& best, const SampleJob& job) {
  if (job.given) return hn::ConvertTo(kF, hn::Set(kI, static_cast<int32_t>(job.given->raw())));
  if (job.offsets.empty()) return Pick(logits, best, job);
  Row steered(logits.size());
  Row divisors(logits.size(), 1);
  std::copy_n(ct::Raw(job.offsets.data()), job.offsets.size(), steered.begin());
  std::copy_n(ct::Raw(job.divisors.data()), job.divisors.size(), divisors.begin());
  for (size_t i = 0; i < logits.size(); i += kLanes) {
    const Floats logit = hn::LoadU(kF, &logits[i]);
    const Floats divisor = hn::LoadU(kF, &divisors[i]);
    const Floats scaled =
        Choose(hn::Gt(logit, hn::Zero(kF)), hn::Div(logit, divisor), hn::Mul(logit, divisor));
    hn::StoreU(hn::Add(scaled, hn::LoadU(kF, &steered[i])), kF, &steered[i]);
  }
  return Pick(steered, FindBest(steered), job);
}

HWY_INLINE Token TokenOf(Floats id) {
  return static_cast<uint32_t>(hn::GetLane(RoundedProduct(id, hn::Set(kF, 1.0F))));
}

}  // namespace

Sampled SampleRow(const float* values, size_t vocabulary_size, const SampleJob& job) {
  Row logits(RoundUp(vocabulary_size, 2 * kLanes), kNever);
  std::copy_n(values, vocabulary_size, logits.begin());
  const Best best = FindBest(logits);
  const Floats id = Choice(logits, best, job);
  Sampled sampled{{TokenOf(id), 0.0F}, {}};
  if (!job.top_logprobs) return sampled;

  const Floats log_total = Log(Sum(WeightsOf(logits, best.value, 1)));
  const auto logprob = [&](Floats logit) HWY_ATTR {
    const Floats exact = hn::Sub(hn::Sub(logit, best.value), log_total);
    return hn::GetLane(hn::Max(exact, hn::Set(kF, -9999.0F)));
  };
  sampled.chosen.logprob = logprob(Total(logits, [&](Floats logit, size_t i) HWY_ATTR {
    return Choose(hn::Eq(IdsAt(i), id), logit, hn::Zero(kF));
  }));
  while (sampled.top.size() < std::min(*job.top_logprobs, vocabulary_size)) {
    const Best next = FindBest(logits);
    sampled.top.push_back({TokenOf(next.id), logprob(next.value)});
    for (size_t i = 0; i < logits.size(); i += kLanes) {
      hn::StoreU(Choose(hn::Eq(IdsAt(i), next.id), hn::Set(kF, kNever), hn::LoadU(kF, &logits[i])),
                 kF, &logits[i]);
    }
  }
  return sampled;
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(SampleRow);

Sampled Sample(const float* logits, size_t vocabulary_size, const SampleJob& job) {
  return HWY_DYNAMIC_DISPATCH(SampleRow)(logits, vocabulary_size, job);
}

}  // namespace sordino::cpu
#endif
