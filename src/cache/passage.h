// A stretch of a prompt that may be reused at any position, as the segment pool sees it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "oblivious/secret.h"

namespace sordino {

// Who may reuse a passage, and from when.
enum class Audience : uint8_t {
  kOwn,       // Its tenant, under the same salt, at once.
  kPublic,    // Whoever offers the same text, at once.
  kDetected,  // Whoever offers the same text, once a quorum of other parties has.
};

constexpr uint32_t kPlaceholder = UINT32_MAX;

// Redacted: each masked span is one token, whatever its length.
struct Passage {
  Audience audience;
  std::vector<Token> tokens = {};
  std::vector<uint32_t> positions = {};  // Of each token in the prompt, or kPlaceholder.
  std::vector<size_t> borders = {};      // Unit i is the tokens from borders[i] to borders[i + 1].

  size_t units() const { return borders.size() - 1; }
  std::span<const Token> Unit(size_t i) const {
    return std::span(tokens).subspan(borders[i], borders[i + 1] - borders[i]);
  }
};

}  // namespace sordino
