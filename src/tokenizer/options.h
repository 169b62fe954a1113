#pragma once

#include <cstddef>
#include <functional>

namespace sordino {

enum class TokenizerBackend {
  kScan,  // Hides addresses and control flow.
  kOtro,  // Hides which table entries are read, but not the merge loop's control flow.
};

struct TokenizerOptions {
  TokenizerBackend backend = TokenizerBackend::kScan;
  size_t threads = 1;  // For a long text, or for OTRO's rebuilds.
  // OTRO sizes its pool for a prompt this long, and for the model's pace, which is zero if unknown.
  size_t longest_tokens = 8192;
  std::function<double()> prefill_seconds_per_token = {};
};

}  // namespace sordino
