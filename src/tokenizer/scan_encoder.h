// The encoder that Encoder::Load gives. Every look-up is a sweep of a whole table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/result.h"
#include "tokenizer/added_tokens.h"
#include "tokenizer/bpe.h"
#include "tokenizer/definition.h"
#include "tokenizer/encoder.h"

namespace sordino {

// Thread-safe. Texts must be under a gigabyte.
class ScanEncoder final : public Encoder {
 public:
  static Result<std::unique_ptr<ScanEncoder>> Compile(tokenizer::EncoderDefinition definition,
                                                      size_t threads);

  std::vector<Token> Encode(SecretView text, SecretView literal) const override;
  size_t AddSpecialTokens(std::vector<Token>& tokens) const override;
  Encoding EncodeWithOffsets(SecretView text, SecretView literal = {}) const override;

  // Less the Unicode tables, which all encoders share.
  size_t table_bytes() const;

 private:
  tokenizer::Text Run(SecretView bytes, SecretView literal, bool wants_origins) const;

  tokenizer::Pipeline pipeline_;
  tokenizer::AddedTokens raw_tokens_, normalized_tokens_;
  tokenizer::Bpe bpe_;
  size_t threads_ = 1;
};

}  // namespace sordino
