#include "verify/model_stages.h"

#include <cfloat>
#include <cmath>
#include <memory>

#include "model/cpu/cpu_device.h"
#include "verify/inputs.h"
#include "verify/tiny_model.h"

namespace sordino::verify {
namespace {

// Computes `rows` positions from `first` on, of which the last few are outputs.
void Compute(Decoder& decoder, std::span<const PageId> pages, std::span<const Token> tokens,
             size_t first, size_t rows, SecretText& output) {
  constexpr size_t kMostOutputs = 12;
  Batch batch;
  batch.sequences.push_back({pages, rows});
  for (uint32_t row = 0; row < rows; ++row) {
    batch.tokens.push_back(tokens[first + row]);
    batch.positions.push_back(first + row);
    if (row + kMostOutputs >= rows) batch.outputs.push_back(row);
  }
  decoder.Forward(batch);
  Append(output, decoder.ReadLogits(1));
}

}  // namespace

Stage Embedding() {
  constexpr size_t kTokens = 19;
  constexpr size_t kRows = 150;
  constexpr size_t kColumns = 1300;
  struct Tables {
    std::unique_ptr<Device> device = NewCpuDevice(1);
    std::unique_ptr<Tensor> rows = device->NewTensor(kTokens, kColumns);
    std::vector<std::unique_ptr<Linear>> by_format;
  };
  const auto tables = std::make_shared<Tables>();
  const LinearSource source{kColumns, kRows, [](size_t row, std::span<float> values) {
                              auto angle = static_cast<float>(row * kColumns);
                              for (float& value : values) value = std::sin(++angle);
                              return Status();
                            }};
  for (const auto format : {WeightFormat::kInt8, WeightFormat::kBf16, WeightFormat::kF32}) {
    tables->by_format.push_back(*tables->device->LoadLinear(source, format));
  }
  return {Ids(kTokens, kRows), [tables](SecretView input) {
            SecretText output;
            std::vector<Secret<float>> values(kTokens * kColumns);
            for (const auto& table : tables->by_format) {
              tables->device->Embed(*table, ViewAs<uint32_t>(input), 2, *tables->rows);
              tables->device->Read(*tables->rows, values);
              Append(output, values);
            }
            return output;
          }};
}

Stage ForwardPass(WeightFormat format, std::string_view model) {
  // With the moved KV, decoding goes past attention's first block of keys.
  constexpr size_t kPrefill = 87;
  constexpr size_t kMoved = 75;
  constexpr size_t kTallestTile = 12;
  constexpr size_t kPages = 19;
  const std::shared_ptr decoder = NewTinyDecoder({model, format}, kPages);
  return {Ids(kPages * kPageTokens, kTinyTokens), [decoder](SecretView input) {
            const auto tokens = ViewAs<uint32_t>(input);
            std::vector<PageId> pages;
            for (uint32_t page = kPages; page-- > 0;) pages.push_back(PageId{page});
            SecretText output;
            Compute(*decoder, pages, tokens, 0, kPrefill, output);
            size_t first = kPrefill;
            for (const size_t from : {0, 3}) {
              decoder->MoveKv({pages, from}, {pages, first}, kMoved, RopeRange::kShort);
              first += kMoved;
            }
            for (size_t rows = 1; rows < kTallestTile; first += rows++) {
              Compute(*decoder, pages, tokens, first, rows, output);
            }
            return output;
          }};
}

Stage Sampler() {
  constexpr size_t kLogits = 300;
  // Spread out, all tied, and extreme. The last value is the draw.
  std::vector<float> spread(kLogits), tied(kLogits, 1.5F), extreme(kLogits, -FLT_MAX);
  for (size_t i = 0; i < kLogits; ++i) spread[i] = 6 * std::sin(static_cast<float>(i * i));
  extreme[0] = FLT_TRUE_MIN;
  extreme[7] = -INFINITY;
  extreme[kLogits - 1] = 1e30F;
  spread.push_back(0.6F);
  tied.push_back(0.999F);
  extreme.push_back(0);

  const std::shared_ptr device = NewCpuDevice(1);
  const std::shared_ptr logits = device->NewTensor(1, kLogits);
  return {{BytesOf(spread), BytesOf(tied), BytesOf(extreme)}, [device, logits](SecretView input) {
            const auto values = ViewAs<float>(input);
            device->Write(values.first(kLogits), *logits);
            SecretText output;
            for (const Sampling& sampling :
                 {Sampling{.temperature = 0}, Sampling{}, Sampling{.top_p = 0.9F},
                  Sampling{.min_p = 0.1F}, Sampling{.top_k = 5}, Sampling{0.7F, 0.9F, 0.1F, 40}}) {
              for (const auto top_logprobs : {std::optional<size_t>(), std::optional<size_t>(3)}) {
                const SampleJob job{sampling, values.back(), top_logprobs};
                const Sampled sampled = device->Sample(*logits, kLogits, {&job, 1}).front();
                Append(output, sampled.chosen, sampled.top);
              }
            }
            return output;
          }};
}

}  // namespace sordino::verify
