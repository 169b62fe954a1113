// The rolling hash by which quoted text is found (CachePrune's retriever).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "oblivious/secret.h"

namespace sordino {

// The shortest run of tokens that is matched.
constexpr size_t kLeastMatchTokens = 32;
// A segment keeps one window in this many, its anchors. Every run that long holds a whole one.
constexpr size_t kAnchorStride = 16;
constexpr size_t kWindowTokens = kLeastMatchTokens + 1 - kAnchorStride;

using WindowHash = Secret<uint64_t>;

// A polynomial modulo 2^61 - 1, at a random point. Thread-safe.
class WindowHasher {
 public:
  WindowHasher();

  // Element i is the hash of the window that starts at token i.
  //
  // Reveals: the number of tokens.
  std::vector<WindowHash> Hash(std::span<const Token> tokens) const;
  std::vector<WindowHash> Anchors(std::span<const Token> tokens) const;

 private:
  Secret<uint64_t> base_;
  Secret<uint64_t> leaving_factor_;  // -base^kWindowTokens
};

}  // namespace sordino
