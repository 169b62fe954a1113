#include "peaks.h"

#include <dnnl.h>
#include <omp.h>

#include <chrono>
#include <vector>

#include "base/memory.h"
#include "base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "probe/peaks.cc"
#include "base/simd.h"
#include "model/cpu/product_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

// The most work a second, over a few tries.
double BestRate(double work, const std::function<void()>& run) {
  double best = 0;
  for (int attempt = 0; attempt < 7; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, work / elapsed.count());
  }
  return best;
}

template <typename Step>
double RegisterRate(size_t threads, size_t products_per_lane, Step step) {
  constexpr size_t kSums = 12;
  constexpr size_t kRounds = 5'000'000;
  const auto work = static_cast<double>(threads * kRounds * kSums * kLanes * products_per_lane);
  return BestRate(work, [&] {
    ParallelFor(threads, threads, [&](size_t, size_t) HWY_ATTR {
      Ints sums[kSums] = {};
      Ints operand = hn::Zero(kI);
      for (size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
        for (Ints& sum : sums) {
          asm volatile("" : "+v"(operand.raw), "+v"(sum.raw));
          step(operand, sum);
        }
      }
    });
  });
}

double MemoryRate(size_t threads) {
  constexpr size_t kBytes = size_t{1} << 30U;
  const Mapping memory(kBytes);
  std::memset(memory.As<char>(), 1, kBytes);
  const size_t words = kBytes / sizeof(uint32_t) / threads / kLineWords * kLineWords;
  return BestRate(kBytes, [&] {
    ParallelFor(threads, threads, [&](size_t task, size_t) HWY_ATTR {
      const uint32_t* own = memory.As<uint32_t>() + task * words;
      Ints seen = hn::Zero(kI);
      for (size_t i = 0; i < words; i += kLineWords) {
        hwy::Prefetch(own + i + 512);
        seen = hn::Or(seen, LoadWords(own + i));
      }
      asm volatile("" : "+v"(seen.raw));
    });
  });
}

void MeasureOneDnn(size_t threads, std::map<std::string, double>& rates) {
  constexpr int kRows = 512;
  constexpr int kIn = 960;
  constexpr int kOut = 5120;
  constexpr double kWork = 1.0 * kRows * kIn * kOut;
  omp_set_num_threads(static_cast<int>(threads));
  const std::vector<float> in(kRows * kIn, 1);
  const std::vector<float> weights(kOut * kIn, 1);
  std::vector<float> out(kRows * kOut);
  rates["onednn_f32"] = BestRate(kWork, [&] {
    dnnl_sgemm('N', 'T', kRows, kOut, kIn, 1, in.data(), kIn, weights.data(), kIn, 0, out.data(),
               kOut);
  });
  const std::vector<uint8_t> in_bytes(in.size(), 1);
  const std::vector<int8_t> weight_bytes(weights.size(), 1);
  std::vector<int32_t> sums(out.size());
  const int32_t offset = 0;
  rates["onednn_int8"] = BestRate(kWork, [&] {
    dnnl_gemm_u8s8s32('N', 'T', 'F', kRows, kOut, kIn, 1, in_bytes.data(), kIn, 0,
                      weight_bytes.data(), kIn, 0, 0, sums.data(), kOut, &offset);
  });
}

}  // namespace

std::map<std::string, double> Measure(size_t threads) {
  std::map<std::string, double> rates;
  rates["int8"] = RegisterRate(threads, 4, [](Ints operand, Ints& sum) HWY_ATTR {
    AddProducts<Words::kUnsignedBySignedBytes>(operand, operand, sum);
  });
  rates["int16"] = RegisterRate(threads, 2, [](Ints operand, Ints& sum) HWY_ATTR {
    AddProducts<Words::kShorts>(operand, operand, sum);
  });
  rates["f32"] = RegisterRate(threads, 1, [](Ints operand, Ints& sum) HWY_ATTR {
    const Floats value = hn::BitCast(kF, operand);
    sum = hn::BitCast(kI, hn::MulAdd(value, value, hn::BitCast(kF, sum)));
  });
  rates["memory"] = MemoryRate(threads);
  MeasureOneDnn(threads, rates);
  return rates;
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino {
namespace cpu {
HWY_EXPORT(Measure);
auto MeasureBest(size_t threads) { return HWY_DYNAMIC_DISPATCH(Measure)(threads); }
}  // namespace cpu

std::map<std::string, double> MeasurePeaks(size_t threads) { return cpu::MeasureBest(threads); }

}  // namespace sordino
#endif
