// Token ids to bytes, by sweeping the whole vocabulary.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "base/result.h"
#include "oblivious/secret.h"

namespace sordino {

// Bytes of a secret length in a buffer of a public one. They need not be valid UTF-8.
struct PaddedText {
  SecretText bytes;  // Zero from `length` on.
  Secret<uint32_t> length;
};

enum class SpecialTokens { kKeep, kSkip };

// Thread-safe.
class Detokenizer {
 public:
  // From a parsed tokenizer.json. It reads only the vocabulary and the decoder, so it may succeed
  // where Encoder::Load does not.
  static Result<std::unique_ptr<Detokenizer>> Load(const nlohmann::json& definition);
  virtual ~Detokenizer() = default;

  // One more than the highest id.
  virtual size_t vocabulary_size() const = 0;
  virtual size_t max_token_bytes() const = 0;

  // The tokens' bytes, joined, in a buffer of max_token_bytes() for each. An id that is not in
  // the vocabulary gives none.
  //
  // Reveals: the number of tokens.
  virtual PaddedText Decode(std::span<const Token> tokens, SpecialTokens special) const = 0;
};

}  // namespace sordino
