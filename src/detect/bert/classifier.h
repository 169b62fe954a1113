// BERT's forward pass, from word pieces to the logits of their classes.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "detect/bert/config.h"
#include "detect/bert/parameters.h"
#include "detect/bert/word_pieces.h"
#include "model/device.h"

namespace sordino::bert {

// The most rows of one window, with [CLS] and [SEP].
constexpr size_t kMaxWindowRows = 256;

// Thread-safe: callers take turns with the device, a pass at a time.
class Classifier {
 public:
  // Each window is put between the ids `cls` and `sep`.
  Classifier(const Config& config, std::unique_ptr<Device> device, Parameters parameters,
             WeightFormat format, uint32_t cls, uint32_t sep);

  // [pieces][classes], each piece's from its own window.
  //
  // Reveals: the windows' lengths.
  std::vector<Secret<float>> Logits(const Pieces& pieces) const;

 private:
  // Each sequence of the batch is a window. Appends its pieces' logits.
  void Run(const Batch& batch, std::vector<Secret<float>>& logits) const;
  void AddToHidden(const Residual& residual, const Tensor& in, size_t rows) const;

  size_t classes_;
  size_t hidden_size_;
  size_t window_rows_;
  uint32_t cls_;
  uint32_t sep_;
  AttentionLayer attention_;
  std::vector<PageId> pages_;

  mutable std::mutex mutex_;  // Of the device, and of all that it holds.
  std::unique_ptr<Device> device_;
  Parameters parameters_;
  std::unique_ptr<KvStore> kv_;       // Of the layer at hand.
  std::unique_ptr<Tensor> hidden_;    // [rows][hidden]
  std::unique_ptr<Tensor> update_;    // [rows][hidden]
  std::unique_ptr<Tensor> qkv_;       // [rows][3 * hidden]
  std::unique_ptr<Tensor> attended_;  // [rows][hidden]
  std::unique_ptr<Tensor> inner_;     // [rows][MLP size]
  std::unique_ptr<Tensor> logits_;    // [rows][classes]
};

}  // namespace sordino::bert
