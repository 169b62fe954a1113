#include "engine/steering.h"

#include <bit>

#include "oblivious/mask.h"

namespace sordino {
namespace {

// Each id is compared with several tokens at once, which saves passes over the counts.
template <size_t kTokens>
void Count(std::span<const Token, kTokens> tokens, std::span<Secret<uint32_t>> counts) {
  std::array<uint32_t, kTokens> wanted;
  for (size_t i = 0; i < kTokens; ++i) wanted[i] = tokens[i].raw();
  uint32_t* count = ct::Raw(counts.data());
  const auto size = static_cast<uint32_t>(counts.size());
#pragma omp simd
  for (uint32_t id = 0; id < size; ++id) {
    uint32_t found = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < kTokens; ++i) found += static_cast<uint32_t>(wanted[i] == id);
    count[id] += found;
  }
}

}  // namespace

bool Steering::IsNeeded(const Request& request) {
  const Sampling& sampling = request.sampling;
  return sampling.presence_penalty != 0 || sampling.frequency_penalty != 0 ||
         sampling.repetition_penalty != 1 || request.biases || request.constraint;
}

Steering::Steering(const Request& request, std::span<const Token> prompt, size_t vocabulary_size)
    : sampling_(request.sampling),
      constraint_(request.constraint),
      biases_(vocabulary_size),
      in_prompt_(vocabulary_size),
      counts_(vocabulary_size),
      offsets_(vocabulary_size),
      divisors_(vocabulary_size) {
  if (request.biases) {
    for (const auto& [id, bias] : *request.biases) biases_.at(id) = bias;
  }
  if (sampling_.repetition_penalty == 1) return;
  for (; prompt.size() >= 8; prompt = prompt.subspan(8)) Count(prompt.first<8>(), in_prompt_);
  for (; !prompt.empty(); prompt = prompt.subspan(1)) Count(prompt.first<1>(), in_prompt_);
}

void Steering::Steer(SampleJob& job) {
  const float presence = sampling_.presence_penalty;
  const float frequency = sampling_.frequency_penalty;
  const float repetition = sampling_.repetition_penalty - 1;
  const uint32_t* counts = ct::Raw(counts_.data());
  const uint32_t* in_prompt = ct::Raw(in_prompt_.data());
  const float* biases = biases_.data();
  float* offsets = ct::Raw(offsets_.data());
  float* divisors = ct::Raw(divisors_.data());
  // By a shift that the optimizer cannot see through, so that it makes no branch of it.
  const auto any = [top = ct::Opaque(31U)](uint32_t count) {
    return static_cast<float>(static_cast<int32_t>((0 - count) >> top));
  };
  const size_t size = counts_.size();
#pragma omp simd
  for (size_t id = 0; id < size; ++id) {
    offsets[id] = biases[id] - presence * any(counts[id]) -
                  frequency * static_cast<float>(static_cast<int32_t>(counts[id]));
    divisors[id] = 1 + repetition * any(counts[id] | in_prompt[id]);
  }
  if (constraint_) constraint_->Forbid(offsets_);
  job.offsets = offsets_;
  job.divisors = divisors_;
}

void Steering::Accept(Token token) {
  Count(std::span<const Token, 1>(&token, 1), counts_);
  if (constraint_) constraint_->Accept(token);
}

}  // namespace sordino
