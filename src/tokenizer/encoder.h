// Text to token ids, without showing a host which they are.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "base/result.h"
#include "oblivious/secret.h"
#include "tokenizer/options.h"

namespace sordino {

// Tokens, and the bytes of the input that each stands for: from begins[i] up to ends[i].
//
// No span is empty, together they cover the input, and both lists never fall. Neighbours overlap
// only where the encoder made more bytes than it was given: a space before the text, or a character
// that NFC lengthened. Bytes that it dropped count to the token before them.
struct Encoding {
  std::vector<Token> tokens;
  std::vector<Secret<uint32_t>> begins, ends;
};

// Thread-safe.
class Encoder {
 public:
  // Gets all the tokens so far. False gives up on the rest.
  using OnChunk = std::function<bool(std::span<const Token>)>;

  // From a parsed tokenizer.json. A feature that is not supported is refused by name.
  static Result<std::unique_ptr<Encoder>> Load(const nlohmann::json& definition,
                                               const TokenizerOptions& options = {});
  virtual ~Encoder() = default;

  // The ids that Hugging Face's encode(text, add_special_tokens=False) gives. `text` is valid
  // UTF-8. `literal` is empty, or has a flag for each byte: a special token that touches a
  // flagged byte is encoded as plain text, so that a user cannot type a control token.
  //
  // Reveals: the number of bytes and of tokens. With OTRO, also what MergeLoop does.
  virtual std::vector<Token> Encode(SecretView text, SecretView literal = {}) const = 0;
  virtual Encoding EncodeWithOffsets(SecretView text, SecretView literal = {}) const = 0;

  // Encode, but a back end that works chunk by chunk calls `on_chunk` after each but the last,
  // and now and then within a long one.
  virtual std::vector<Token> EncodeInChunks(SecretView text, SecretView literal,
                                            const OnChunk& /*on_chunk*/) const {
    return Encode(text, literal);
  }

  // Adds what the post-processor adds around a lone text, such as a BOS token. Returns how many it
  // put in front.
  virtual size_t AddSpecialTokens(std::vector<Token>& tokens) const = 0;
};

}  // namespace sordino
