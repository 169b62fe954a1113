// Token ids to bytes, without showing a host which they are.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "base/result.h"
#include "oblivious/mask.h"
#include "oblivious/secret.h"
#include "tokenizer/options.h"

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
  static Result<std::unique_ptr<Detokenizer>> Load(
      const nlohmann::json& definition, TokenizerBackend backend = TokenizerBackend::kScan);
  virtual ~Detokenizer() = default;

  // One more than the highest id.
  virtual size_t vocabulary_size() const = 0;
  virtual size_t max_token_bytes() const = 0;
  // Whether a space at the very start of a text is the encoder's own; see TextStart.
  virtual bool strips_leading_space() const { return false; }

  // The tokens' bytes, joined, in a buffer of max_token_bytes() for each. An id that is not in
  // the vocabulary gives none.
  //
  // Reveals: the number of tokens.
  virtual PaddedText Decode(std::span<const Token> tokens, SpecialTokens special) const = 0;
};

// Removes the space that SentencePiece's vocabularies put before a text. A text that is decoded
// from its start passes each piece through Trim, in order. One that goes on from a prompt does not.
//
// Reveals: the pieces' padded sizes.
class TextStart {
 public:
  explicit TextStart(const Detokenizer& detokenizer)
      : pending_(detokenizer.strips_leading_space()) {}

  PaddedText Trim(PaddedText piece);

 private:
  ct::Mask pending_;  // No byte has come yet, and the first goes if it is a space.
};

}  // namespace sordino
