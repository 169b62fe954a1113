#include "detect/bert/classifier.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/numbers.h"

namespace sordino::bert {

Classifier::Classifier(const Config& config, std::unique_ptr<Device> device, Parameters parameters,
                       WeightFormat format, uint32_t cls, uint32_t sep)
    : classes_(config.labels.size()),
      window_rows_(std::min(kMaxWindowRows, config.positions)),
      cls_(cls),
      sep_(sep),
      device_(std::move(device)),
      parameters_(std::move(parameters)),
      hidden_(device_->NewTensor(window_rows_, config.hidden_size)),
      update_(device_->NewTensor(window_rows_, config.hidden_size)),
      qkv_(device_->NewTensor(window_rows_, 3 * config.hidden_size)),
      attended_(device_->NewTensor(window_rows_, config.hidden_size)),
      inner_(device_->NewTensor(window_rows_, config.mlp_size)),
      logits_(device_->NewTensor(window_rows_, classes_)) {
  const size_t head_size = config.hidden_size / config.heads;
  attention_.query_heads = config.heads;
  attention_.scale = 1 / std::sqrt(static_cast<float>(head_size));
  attention_.sees_later = true;
  for (uint32_t i = 0; i < DivideUp(window_rows_, kPageTokens); ++i) pages_.push_back(PageId{i});
  kv_ = device_->NewKvStore({.layers = 1,
                             .kv_heads = config.heads,
                             .head_size = head_size,
                             .may_be_bytes = format == WeightFormat::kInt8},
                            pages_.size());
}

std::vector<Secret<float>> Classifier::Logits(std::span<const Token> pieces) const {
  const size_t count = pieces.size();
  const size_t margin = window_rows_ / 32;  // What a window reads past each end of its share.
  const size_t inner = count - std::min(count, 2 * margin);
  const size_t windows = std::max<size_t>(1, DivideUp(inner, window_rows_ - 2 - 2 * margin));
  std::vector<Secret<float>> logits;
  logits.reserve(count * classes_);
  for (size_t window = 0, done = 0; done < count; ++window) {
    const size_t first = window * inner / windows;
    const size_t end = std::min(count, (window + 1) * inner / windows + 2 * margin);
    const size_t share = (end == count ? end : end - margin) - done;
    const std::vector<Secret<float>> rows = RunWindow(pieces.subspan(first, end - first));
    const auto kept = std::span(rows).subspan((1 + done - first) * classes_, share * classes_);
    logits.insert(logits.end(), kept.begin(), kept.end());
    done += share;
  }
  return logits;
}

std::vector<Secret<float>> Classifier::RunWindow(std::span<const Token> pieces) const {
  const size_t rows = pieces.size() + 2;
  Check(rows <= window_rows_);
  Batch batch;
  batch.sequences.push_back({pages_, rows});
  batch.tokens.assign(rows, sep_);
  batch.tokens.front() = cls_;
  std::ranges::copy(pieces, batch.tokens.begin() + 1);
  batch.positions.resize(rows);
  std::iota(batch.positions.begin(), batch.positions.end(), 0);
  const Rotations none;

  const std::scoped_lock lock(mutex_);
  device_->Embed(*parameters_.embeddings, batch.tokens, 1, *hidden_);
  device_->AddThenNorm(parameters_.embedding_norm, *parameters_.positions, rows, *hidden_);
  for (const Layer& layer : parameters_.layers) {
    device_->Project(*layer.qkv, *hidden_, rows, Device::Into::kReplace, *qkv_);
    device_->StoreKv(attention_, batch, none, *qkv_, *kv_);
    device_->Attend(attention_, batch, none, *qkv_, *kv_, *attended_);
    AddToHidden(layer.attention_out, *attended_, rows);
    device_->Project(*layer.up, *hidden_, rows, Device::Into::kReplace, *inner_);
    AddToHidden(layer.down, *inner_, rows);
  }
  device_->Project(*parameters_.head, *hidden_, rows, Device::Into::kReplace, *logits_);
  std::vector<Secret<float>> logits(rows * classes_);
  device_->Read(*logits_, logits);
  return logits;
}

void Classifier::AddToHidden(const Residual& residual, const Tensor& in, size_t rows) const {
  device_->Project(*residual.linear, in, rows, Device::Into::kReplace, *update_);
  device_->AddThenNorm(residual.norm, *update_, rows, *hidden_);
}

}  // namespace sordino::bert
