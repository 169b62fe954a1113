#include "chunks.h"

#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/parallel.h"
#include "cache/annotation.h"
#include "model/cpu/cpu_device.h"
#include "model/load.h"
#include "rows.h"
#include "timed_device.h"

namespace sordino {
namespace {

using nlohmann::json;
using Clock = std::chrono::steady_clock;
using Scores = std::vector<double>;  // For each position. The highest are recomputed.

constexpr size_t kChunkTokens = 128;
constexpr size_t kRecomputedOfChunk = kChunkTokens / 4;
constexpr size_t kSequencePages = 512;
constexpr size_t kTopLogprobs = 20;

std::vector<uint32_t> Range(size_t first, size_t end) {
  std::vector<uint32_t> positions(end - first);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

// The last of the positions is the output.
void Compute(Decoder& decoder, std::span<const PageId> pages, std::span<const Token> tokens,
             std::span<const uint32_t> positions) {
  while (!positions.empty()) {
    const auto rows = positions.first(std::min(positions.size(), kMaxBatchRows));
    positions = positions.subspan(rows.size());
    Batch batch{{{pages, rows.size()}}, {}, {rows.begin(), rows.end()}, {}};
    for (const uint32_t position : rows) batch.tokens.push_back(tokens[position]);
    if (positions.empty()) batch.outputs.push_back(rows.size() - 1);
    decoder.Forward(batch);
  }
}

class Baselines {
 public:
  Status Load(const std::string& model, size_t reply_tokens) {
    reply_tokens_ = reply_tokens;
    SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(model));
    SORDINO_ASSIGN(ModelConfig config, FetchModelConfig(source));
    SORDINO_ASSIGN(decoder_, LoadDecoder(source, config, WeightFormat::kInt8,
                                         NewCpuDevice(AvailableCores()), 2 * kSequencePages));
    for (const PageId page : PagesFrom(0, 2 * kSequencePages)) decoder_->Warm(page);

    // CacheBlend compares values in the second layer, so it needs no more of the model.
    config.kv.layers = 2;
    const size_t width = config.kv.kv_heads * config.kv.head_size;
    const size_t columns = config.query_heads * config.kv.head_size + 2 * width;
    auto device = std::make_unique<TimedDevice>(NewCpuDevice(AvailableCores()), unused_);
    device->watch = [=, this, own = device.get()](const AttentionLayer& layer, const Batch& batch,
                                                  const Tensor& qkv) {
      if (layer.index != 1) return;
      std::vector<Secret<float>> rows(batch.tokens.size() * columns);
      own->Read(qkv, rows);
      for (size_t row = 1; row <= batch.tokens.size(); ++row) {
        const float* end = ct::Raw(rows.data()) + row * columns;
        values_.emplace_back(end - width, end);
      }
    };
    SORDINO_ASSIGN(shallow_, LoadDecoder(source, config, WeightFormat::kInt8, std::move(device),
                                         kSequencePages));
    return {};
  }

  json Run(const json& request) {
    prompt_ = Classify(request["prompt"].get<std::vector<uint32_t>>());
    Check(prompt_.size() + reply_tokens_ < kSequencePages * kPageTokens);
    const auto is_private = request["private"].get<std::vector<bool>>();
    chunks_.clear();
    cold_reply_.clear();
    json results = {{"cold", Answer([] { return Scores(); })}};
    cold_reply_ = results["cold"]["reply"].get<std::vector<uint32_t>>();

    // The donor's chunks are taken to end where the receiver's do, which favours the baselines.
    for (size_t first = 0; first + kChunkTokens < prompt_.size(); first += kChunkTokens) {
      const auto flags = is_private.begin() + static_cast<ptrdiff_t>(first);
      if (std::count(flags, flags + kChunkTokens, true) == 0) chunks_.push_back(first);
    }
    const auto alone = EncodeAlone();
    results["EPIC"] = Answer([&] { return ByPlaceInChunk(); });
    results["CacheBlend"] = Answer([&] { return ByDeviation(alone); });
    Scores inter = EncodeDonor(Classify(request["donor"].get<std::vector<uint32_t>>()));
    results["CacheCraft"] = Answer([&] { return inter; });
    return results;
  }

 private:
  // Stores the chunks' KV at their places, and returns their second-layer values.
  std::vector<std::vector<float>> EncodeAlone() {
    values_.clear();
    for (const size_t first : chunks_) {
      const auto tokens = std::span(prompt_).subspan(first, kChunkTokens);
      Compute(*decoder_, own_, tokens, Range(0, kChunkTokens));
      decoder_->MoveKv({own_}, {stored_, first}, kChunkTokens, RopeRange::kShort);
      Compute(*shallow_, own_, tokens, Range(0, kChunkTokens));
    }
    return std::exchange(values_, {});
  }

  // Stores the donor's own KV, and returns each token's attention to earlier chunks.
  Scores EncodeDonor(std::span<const Token> donor) {
    Annotation annotation;
    for (size_t first = 0; first < donor.size(); first += kMaxBatchRows) {
      const size_t end = std::min(donor.size(), first + kMaxBatchRows);
      Batch batch;
      AddRows(donor, {stored_}, first, end, SIZE_MAX, batch);
      AttentionMap map = CleanRoom().NewMap(end);
      decoder_->Encode(batch, map);
      for (size_t row = 0; row < end - first; ++row) annotation.Append(map.Row(row));
    }
    Scores scores(donor.size());
    for (size_t i = 0; i < scores.size(); ++i) {
      const size_t first_page = i / kChunkTokens * kChunkTokens / kPageTokens;
      scores[i] = static_cast<double>(annotation.At(first_page, i).inter.raw());
    }
    return scores;
  }

  Scores ByPlaceInChunk() const {
    Scores scores(prompt_.size());
    for (size_t i = 0; i < scores.size(); ++i) scores[i] = -static_cast<double>(i % kChunkTokens);
    return scores;
  }

  Scores ByDeviation(const std::vector<std::vector<float>>& alone) {
    Compute(*shallow_, own_, prompt_, Range(0, prompt_.size()));
    Scores scores(prompt_.size());
    for (size_t i = 0; i < alone.size(); ++i) {
      const size_t position = chunks_[i / kChunkTokens] + i % kChunkTokens;
      for (size_t j = 0; j < alone[i].size(); ++j) {
        scores[position] += std::pow(alone[i][j] - values_[position][j], 2);
      }
    }
    return scores;
  }

  json Answer(const std::function<Scores()>& choose) {
    const Clock::time_point start = Clock::now();
    const Scores scores = choose();
    std::vector<uint32_t> hits;
    for (const size_t first : chunks_) {
      decoder_->MoveKv({stored_, first}, {own_, first}, kChunkTokens, RopeRange::kShort);
      std::ranges::copy(Range(first, first + kChunkTokens), std::back_inserter(hits));
    }
    std::ranges::stable_sort(hits, {}, [&](uint32_t position) { return scores[position]; });
    hits.resize(chunks_.size() * (kChunkTokens - kRecomputedOfChunk));
    std::ranges::sort(hits);
    std::vector<uint32_t> computed;
    std::ranges::set_difference(Range(0, prompt_.size()), hits, std::back_inserter(computed));
    Compute(*decoder_, own_, prompt_, computed);
    const std::chrono::duration<double> seconds = Clock::now() - start;

    json result = Decode({});
    if (!cold_reply_.empty() && result["reply"] != cold_reply_) {
      Compute(*decoder_, own_, prompt_, Range(prompt_.size() - 1, prompt_.size()));
      result["logprobs"] = Decode(cold_reply_)["logprobs"];
    }
    result.update({{"seconds", seconds.count()},
                   {"matched", chunks_.size() * kChunkTokens},
                   {"computed", computed.size()}});
    return result;
  }

  // From the last output on. It is greedy unless it has a reply to follow.
  json Decode(const std::vector<uint32_t>& followed) {
    const SampleJob greedy{{.temperature = 0, .seed = {}}, 0.0F, kTopLogprobs};
    std::vector<Token> tokens = prompt_;
    json result;
    for (size_t step = 0; step < (followed.empty() ? reply_tokens_ : followed.size()); ++step) {
      const Sampled sampled = decoder_->Sample({&greedy, 1}, SIZE_MAX)[0];
      json& top = result["logprobs"].emplace_back();
      for (const auto& [token, logprob] : sampled.top)
        top[std::to_string(token.raw())] = logprob.raw();
      const uint32_t token = followed.empty() ? sampled.chosen.token.raw() : followed[step];
      result["reply"].push_back(token);
      if (std::ranges::count(decoder_->config().eos_tokens, token) > 0) break;
      tokens.emplace_back(token);
      Compute(*decoder_, own_, tokens, Range(tokens.size() - 1, tokens.size()));
    }
    return result;
  }

  const std::vector<PageId> own_ = PagesFrom(0, kSequencePages);
  const std::vector<PageId> stored_ = PagesFrom(kSequencePages, kSequencePages);
  size_t reply_tokens_ = 0;
  std::map<std::string, double> unused_;
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<Decoder> shallow_;
  std::vector<std::vector<float>> values_;  // Of the rows that `shallow_` has run.
  std::vector<Token> prompt_;
  std::vector<size_t> chunks_;  // Where those without a private token start.
  std::vector<uint32_t> cold_reply_;
};

}  // namespace

Status RunChunkBaselines(const std::string& model, size_t reply_tokens) {
  Baselines baselines;
  SORDINO_TRY(baselines.Load(model, reply_tokens));
  for (std::string line; std::getline(std::cin, line);) {
    fmt::println("{}", baselines.Run(json::parse(line)).dump());
  }
  return {};
}

}  // namespace sordino
