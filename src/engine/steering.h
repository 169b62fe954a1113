// What a request changes in the logits before a token is chosen: penalties, biases, a grammar.
#pragma once

#include <span>
#include <vector>

#include "engine/request.h"

namespace sordino {

// It keeps a number for every token of the vocabulary, and sweeps them all to count one.
//
// Reveals: the prompt's length, and what the request's Constraint does.
class Steering {
 public:
  static bool IsNeeded(const Request& request);

  Steering(const Request& request, std::span<const Token> prompt, size_t vocabulary_size);

  // The job points into this object until the next call.
  void Steer(SampleJob& job);
  void Accept(Token token);

 private:
  Sampling sampling_;
  std::shared_ptr<Constraint> constraint_;
  std::vector<float> biases_;
  std::vector<Secret<uint32_t>> in_prompt_;  // Not zero if so.
  std::vector<Secret<uint32_t>> counts_;     // In the reply.
  std::vector<Secret<float>> offsets_;
  std::vector<Secret<float>> divisors_;
};

}  // namespace sordino
