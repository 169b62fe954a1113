// Text to token ids, with a trace that depends only on the text's length.
#pragma once

#include <cstddef>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "base/result.h"
#include "oblivious/secret.h"

namespace sordino {

// Thread-safe.
class Encoder {
 public:
  // From a parsed tokenizer.json. A feature that is not supported is refused by name. A long text
  // is shared among up to `threads`.
  static Result<std::unique_ptr<Encoder>> Load(const nlohmann::json& definition,
                                               size_t threads = 1);
  virtual ~Encoder() = default;

  // The ids that Hugging Face's encode(text, add_special_tokens=False) gives. `text` is valid
  // UTF-8. `literal` is empty, or has a flag for each byte: a special token that touches a
  // flagged byte is encoded as plain text, so that a user cannot type a control token.
  //
  // Reveals: the number of bytes and of tokens.
  virtual std::vector<Token> Encode(SecretView text, SecretView literal = {}) const = 0;

  // Adds what the post-processor adds around a lone text, such as a BOS token.
  virtual void AddSpecialTokens(std::vector<Token>& tokens) const = 0;
};

}  // namespace sordino
