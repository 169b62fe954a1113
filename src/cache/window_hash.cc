#include "cache/window_hash.h"

#include <sodium.h>

#include "base/result.h"
#include "oblivious/residue.h"

namespace sordino {

using ct::kPrime;
using ct::MultiplyAdd;
using ct::Residue;

WindowHasher::WindowHasher() : leaving_factor_(kPrime - 1) {
  Check(sodium_init() >= 0);
  randombytes_buf(&base_, sizeof base_);
  base_ &= kPrime;
  for (size_t i = 0; i < kWindowTokens; ++i) {
    leaving_factor_ = MultiplyAdd(leaving_factor_, base_, 0);
  }
}

std::vector<WindowHash> WindowHasher::Hash(std::span<const Token> tokens) const {
  std::vector<WindowHash> hashes;
  hashes.reserve(tokens.size());
  Residue hash;
  for (size_t i = 0; i < tokens.size(); ++i) {
    hash = MultiplyAdd(hash, base_, Residue(tokens[i]));
    if (i >= kWindowTokens) {
      hash = MultiplyAdd(Residue(tokens[i - kWindowTokens]), leaving_factor_, hash);
    }
    if (i + 1 >= kWindowTokens) hashes.push_back(hash);
  }
  return hashes;
}

std::vector<WindowHash> WindowHasher::Anchors(std::span<const Token> tokens) const {
  const std::vector<WindowHash> windows = Hash(tokens);
  std::vector<WindowHash> anchors;
  for (size_t i = 0; i < windows.size(); i += kAnchorStride) anchors.push_back(windows[i]);
  return anchors;
}

}  // namespace sordino
