// Runs a model's decoder without the server, for the benchmarks and the reference tests.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/cpu.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "chunks.h"
#include "model/cpu/cpu_device.h"
#include "model/load.h"
#include "peaks.h"
#include "pool_times.h"
#include "rows.h"
#include "timed_device.h"

namespace sordino {
namespace {

struct Options {
  std::string model;
  WeightFormat format = WeightFormat::kInt8;
  size_t threads = AvailableCores();
  size_t tokens = 512;
  size_t first_output = 0;
  size_t step = kMaxBatchOutputs;
  size_t decode = 32;
  size_t streams = 1;
  size_t repeats = 3;
};

using Seconds = std::map<std::string, double>;

Result<std::unique_ptr<Decoder>> Load(const Options& options, size_t pages, Seconds& seconds) {
  SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(options.model));
  SORDINO_ASSIGN(const ModelConfig config, FetchModelConfig(source));
  return LoadDecoder(source, config, options.format,
                     std::make_unique<TimedDevice>(NewCpuDevice(options.threads), seconds), pages);
}

Status PrintLogits(const Options& options) {
  const auto tokens = Classify(nlohmann::json::parse(std::cin).get<std::vector<uint32_t>>());
  const std::vector<PageId> pages = PagesFrom(0, DivideUp(tokens.size(), kPageTokens));
  Seconds seconds;
  SORDINO_ASSIGN(const auto decoder, Load(options, pages.size(), seconds));
  const SequenceRows sequence{pages, 0, decoder->config().RangeOf(tokens.size())};
  for (size_t first = 0, end = 0; first < tokens.size(); first = end) {
    end = first < options.first_output ? std::min(options.first_output, first + kMaxBatchRows)
                                       : first + options.step;
    end = std::min(end, tokens.size());
    Batch batch;
    AddRows(tokens, sequence, first, end, options.first_output, batch);
    decoder->Forward(batch);
    const auto logits = decoder->ReadLogits(batch.outputs.size());
    std::fwrite(logits.data(), sizeof(float), logits.size(), stdout);
  }
  return {};
}

Status PrintKernelTimes(const Options& options) {
  const size_t length = options.tokens + options.decode;
  std::vector<std::vector<PageId>> pages;
  for (size_t stream = 0, each = DivideUp(length, kPageTokens); stream < options.streams;
       ++stream) {
    pages.push_back(PagesFrom(stream * each, each));
  }
  Seconds seconds;
  SORDINO_ASSIGN(const auto decoder, Load(options, pages.size() * pages[0].size(), seconds));
  std::vector<Token> tokens(length);
  for (size_t i = 0; i < length; ++i) tokens[i] = i * 7919 % decoder->config().vocabulary_size;

  nlohmann::json best;
  const auto keep_fastest = [&](const char* phase) {
    double total = 0;
    for (const auto& [kernel, time] : seconds) total += time;
    seconds["total"] = total;
    if (!best.contains(phase) || total < best[phase]["total"]) best[phase] = seconds;
    seconds.clear();
  };
  const std::vector<SampleJob> greedy(options.streams, {{.temperature = 0, .seed = {}}, 0.0F, {}});
  for (size_t repeat = 0; repeat < options.repeats; ++repeat) {
    for (const std::vector<PageId>& stream : pages) {
      for (size_t first = 0; first < options.tokens; first += kMaxBatchRows) {
        Batch batch;
        AddRows(tokens, {stream}, first, std::min(options.tokens, first + kMaxBatchRows),
                options.tokens - 1, batch);
        decoder->Forward(batch);
      }
      keep_fastest("prefill");
    }
    for (size_t position = options.tokens; position < length; ++position) {
      Batch batch;
      for (const auto& stream : pages) AddRows(tokens, {stream}, position, position + 1, 0, batch);
      decoder->Forward(batch);
      decoder->Sample(greedy, SIZE_MAX);
    }
    keep_fastest("decode");
  }
  fmt::println("{}", best.dump());
  return {};
}

int Main(int argc, char** argv) {
  Options options;
  Status status;
  CLI::App app("Runs a model's decoder without the server.");
  app.require_subcommand(1)->fallthrough();
  app.add_option("--threads", options.threads);
  app.add_flag_callback("--avx2", [] { UseCpuClass(CpuClasses().back()); }, "Even with AVX-512");
  app.add_option("--weights", options.format)
      ->transform(CLI::CheckedTransformer(
          std::map<std::string, WeightFormat>{{"int8", WeightFormat::kInt8},
                                              {"bf16", WeightFormat::kBf16},
                                              {"f32", WeightFormat::kF32}}));

  CLI::App* logits = app.add_subcommand("logits", "Reads a JSON array of ids; writes raw floats");
  logits->add_option("MODEL", options.model)->required();
  logits->add_option("--first-output", options.first_output, "The first position to write");
  logits->add_option("--step", options.step, "Rows a batch from there on")
      ->check(CLI::Range(size_t{1}, kMaxBatchOutputs));
  logits->callback([&] { status = PrintLogits(options); });

  CLI::App* kernels = app.add_subcommand("kernels", "Prints each kernel's seconds as JSON");
  kernels->add_option("MODEL", options.model)->required();
  kernels->add_option("--tokens", options.tokens, "Of each prompt");
  kernels->add_option("--decode", options.decode, "Steps after it");
  kernels->add_option("--streams", options.streams)->check(CLI::Range(size_t{1}, kMaxBatchOutputs));
  kernels->add_option("--repeats", options.repeats);
  kernels->callback([&] { status = PrintKernelTimes(options); });

  CLI::App* chunks = app.add_subcommand("chunks", "Runs the baselines that reuse fixed chunks");
  chunks->add_option("MODEL", options.model)->required();
  chunks->add_option("--decode", options.decode, "The longest reply");
  chunks->callback([&] { status = RunChunkBaselines(options.model, options.decode); });

  CLI::App* pool = app.add_subcommand("pool", "Prints the retriever's and annotator's seconds");
  pool->add_option("MODEL", options.model)->required();
  pool->callback([&] { status = PrintPoolTimes(options.model); });

  app.add_subcommand("peaks", "Prints what this machine can do at most, as JSON")->callback([&] {
    fmt::println("{}", nlohmann::json(MeasurePeaks(options.threads)).dump());
  });

  CLI11_PARSE(app, argc, argv);
  if (!status.ok()) fmt::println(stderr, "{}", status.error().message);
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace sordino

int main(int argc, char** argv) { return sordino::Main(argc, argv); }
