// Tiny decoders, and tokens for them.
#pragma once

#include <random>
#include <vector>

#include "verify/tiny_model.h"

namespace sordino {

// Classified, and below kTinyTokens. The same for the same seed.
inline std::vector<Token> RandomTokens(size_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<uint32_t> ids(count);
  for (uint32_t& id : ids) id = random() % kTinyTokens;
  return Classify(ids);
}

template <typename... Parts>
std::vector<Token> Join(const Parts&... parts) {
  std::vector<Token> tokens;
  (tokens.insert(tokens.end(), parts.begin(), parts.end()), ...);
  return tokens;
}

}  // namespace sordino
