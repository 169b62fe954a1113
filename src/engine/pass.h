// One forward pass over some requests' rows, and the tokens that it chooses.
#pragma once

#include <atomic>
#include <vector>

#include "engine/scheduler.h"
#include "model/decoder.h"

namespace sordino {

// Only the engine's loop may change the sequences' tokens and KV while it lives.
class Pass {
 public:
  explicit Pass(std::vector<Scheduler::Work> schedule);

  size_t rows() const { return batch_.tokens.size(); }
  // Whether it can be given up half-way and run again.
  bool is_repeatable() const;

  // False if `give_up` came true first.
  bool Run(Decoder& decoder, size_t vocabulary_size, const std::atomic<bool>& give_up);

  // Takes each sequence's rows off its pending ones, and calls `advanced` with its next token, if
  // the pass chose that.
  void Finish(const std::function<void(Sequence&, std::optional<Sampled>)>& advanced);

 private:
  struct Output {
    Sequence* sequence;
    std::optional<Token> given;  // The prompt's next token, where that is being scored.
  };

  void Append(const Scheduler::Work& work);

  std::vector<Scheduler::Work> schedule_;
  Batch batch_;
  std::vector<Output> outputs_;
  std::vector<Sampled> samples_;
};

}  // namespace sordino
