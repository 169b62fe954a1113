// Usage: sordino_oram_probe times|traces TOKENIZER_JSON [CPU_CLASS] < ARRAY_OF_TEXTS
//
// `times` gives each design's costs on the texts. Time to first token is of the first text, on an
// engine with random weights of SmolLM2-135M's shape and this vocabulary. `traces` gives what a
// host would see of each text.
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/cpu.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "engine/start.h"
#include "oram/replica_pool.h"
#include "stores.h"
#include "tokenizer/merge_loop.h"
#include "tokenizer/pipeline_encoder.h"
#include "verify/tiny_model.h"

namespace sordino {
namespace {

using Json = nlohmann::json;
using tokenizer::MergeLoop;
using Clock = std::chrono::steady_clock;

constexpr size_t kContext = 8192;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Design {
  // An empty `make_store` is the scan encoder.
  Design(const Json& file, const MergeLoop::MakeStore& make_store) {
    const Clock::time_point start = Clock::now();
    auto definition = *tokenizer::ReadEncoderDefinition(file);
    const auto watched = [&](const oram::BlockTable& table) {
      auto store = make_store(table);
      pool = dynamic_cast<oram::ReplicaPool*>(store.get());
      epoch = oram::SqrtOram::EpochOf(table.blocks());
      return store;
    };
    const auto merge_loop = [&](const auto& model) -> Result<std::unique_ptr<tokenizer::Merger>> {
      return std::make_unique<MergeLoop>(model, watched);
    };
    encoder = make_store ? *PipelineEncoder::CompileWith(std::move(definition), merge_loop)
                         : *PipelineEncoder::Compile(std::move(definition), {});
    Rest();
    start_seconds = SecondsSince(start);
  }

  void Rest() const {
    if (pool) pool->AwaitRest();
  }

  // The fastest of a few runs.
  double RestedSeconds(SecretView text) const {
    double fastest = 1e9;
    for (const Clock::time_point begin = Clock::now(); SecondsSince(begin) < 0.25;) {
      Rest();
      const Clock::time_point start = Clock::now();
      encoder->Encode(text, {});
      fastest = std::min(fastest, SecondsSince(start));
    }
    return fastest;
  }

  double SustainedBytesPerSecond(SecretView text) const {
    const auto run_for = [&](double seconds) {
      size_t bytes = 0;
      const Clock::time_point start = Clock::now();
      for (; SecondsSince(start) < seconds; bytes += text.size()) encoder->Encode(text, {});
      return static_cast<double>(bytes) / SecondsSince(start);
    };
    run_for(0.05);  // Spends the pool.
    return run_for(0.4);
  }

  std::unique_ptr<PipelineEncoder> encoder;
  oram::ReplicaPool* pool = nullptr;
  size_t epoch = 0;
  double start_seconds;
};

double FirstTokenSeconds(Engine& engine, const Design& design, SecretView text, bool overlaps) {
  design.Rest();
  const Clock::time_point start = Clock::now();
  std::unique_ptr<Generation> generation;
  const auto send = [&](std::span<const Token> tokens, bool is_partial) {
    Request request{.cache_mode = CacheMode::kOff, .prompt = {tokens.begin(), tokens.end()}};
    request.is_partial = is_partial;
    if (generation) {
      engine.Extend(*generation, std::move(request));
    } else {
      generation = engine.Submit(std::move(request));
    }
    return true;
  };
  const auto on_chunk = [&](std::span<const Token> tokens) {
    return !overlaps || send(tokens, true);
  };
  send(design.encoder->EncodeInChunks(text, {}, on_chunk), false);
  Check(generation->Next(std::chrono::minutes(5)).has_value());
  return SecondsSince(start);
}

Json Times(const Json& file, const std::vector<SecretText>& texts) {
  const size_t vocabulary = tokenizer::ReadDecoderDefinition(file)->entries.size();
  const std::string shape = Json{{"vocab_size", vocabulary},
                                 {"hidden_size", 576},
                                 {"intermediate_size", 1536},
                                 {"num_hidden_layers", 30},
                                 {"num_attention_heads", 9},
                                 {"num_key_value_heads", 3},
                                 {"head_dim", 64}}
                                .dump();
  const CacheBudget budget{kContext, kContext / kPageTokens, 0};
  std::atomic<double> pace = 0;
  const auto engine =
      StartEngine(NewTinyDecoder({shape, WeightFormat::kInt8, AvailableCores()}, budget.pages()),
                  {.budget = budget, .on_prefill = [&](double seconds) { pace = seconds; }});

  const auto plain = [](const auto& table) { return oram::NewPlainStore(table, nullptr); };
  const auto pooled = MergeLoop::Pooled({.threads = AvailableCores(),
                                         .longest_tokens = kContext,
                                         .prefill_seconds_per_token = [&] { return pace.load(); }});
  const std::pair<const char*, MergeLoop::MakeStore> stores[] = {
      {"Unprotected", plain},
      {"PathORAM", oram::NewPathOram},
      {"One SqrtORAM", oram::NewLoneSqrtOram},
      {"Pool", pooled},
      {"Pool, in chunks", pooled},
      {"Scan", {}}};
  Json results;
  std::vector<Design> designs;
  for (const auto& [name, make_store] : stores) {
    const Design& design = designs.emplace_back(file, make_store);
    if (pace == 0) FirstTokenSeconds(*engine, design, texts[0], false);
    Check(Declassify(ct::Equal(design.encoder->Encode(texts[0], {}).back(),
                               designs[0].encoder->Encode(texts[0], {}).back()),
                     Reveal::kOutput));
    Json& result = results.emplace_back(Json{{"name", name}, {"start", design.start_seconds}});
    result["bytes"] = design.encoder->table_bytes();
    for (const SecretText& text : texts) result["seconds"] += design.RestedSeconds(text);
    result["rate"] = design.SustainedBytesPerSecond(texts[0]);
    design.Rest();
  }
  // In turns, so that the machine's drift falls on all alike.
  for (int round = 0; round < 7; ++round) {
    for (size_t i = 0; i < designs.size(); ++i) {
      const bool overlaps = std::string_view(stores[i].first).ends_with("chunks");
      results[i]["first_token"] += FirstTokenSeconds(*engine, designs[i], texts[0], overlaps);
      designs[i].Rest();
    }
  }
  return results;
}

Json Traces(const Json& file, const std::vector<SecretText>& texts) {
  std::vector<uint32_t> trace;
  const Design design(file, [&](const auto& table) { return oram::NewPlainStore(table, &trace); });
  Json results;
  for (const SecretText& text : texts) {
    trace.clear();
    const size_t tokens = design.encoder->Encode(text, {}).size();
    const std::string_view bytes(reinterpret_cast<const char*>(trace.data()), 4 * trace.size());
    results += {{"trace", std::hash<std::string_view>()(bytes)},
                {"accesses", trace.size()},
                {"epochs", DivideUp(trace.size(), design.epoch)},
                {"lengths", fmt::format("{} {}", text.size(), tokens)}};
  }
  return results;
}

Status Run(std::span<char*> arguments) {
  if (arguments.size() < 3) return Fail("expected a mode and the path of a tokenizer.json");
  for (const int64_t cpu_class : CpuClasses()) {
    if (std::string_view(arguments.back()) == CpuClassName(cpu_class)) UseCpuClass(cpu_class);
  }
  SORDINO_ASSIGN(const Json file, ReadJsonFile(arguments[2]));
  std::vector<SecretText> texts;
  for (const Json& text : Json::parse(std::cin)) texts.push_back(Classify(text.get<std::string>()));
  std::cout << (std::string_view(arguments[1]) == "times" ? Times : Traces)(file, texts);
  return {};
}

}  // namespace
}  // namespace sordino

int main(int argc, char** argv) {
  const sordino::Status status = sordino::Run({argv, argv + argc});
  if (!status.ok()) std::cerr << status.error().message << '\n';
  return status.ok() ? 0 : 1;
}
