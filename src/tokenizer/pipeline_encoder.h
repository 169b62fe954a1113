// The encoder that Encoder::Load gives. Its stages sweep whole tables, up to the back end's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/result.h"
#include "tokenizer/added_tokens.h"
#include "tokenizer/definition.h"
#include "tokenizer/encoder.h"
#include "tokenizer/merger.h"

namespace sordino {

// Thread-safe. Texts must be under a gigabyte.
class PipelineEncoder final : public Encoder {
 public:
  using MakeMerger =
      std::function<Result<std::unique_ptr<tokenizer::Merger>>(const tokenizer::BpeModel&)>;

  static Result<std::unique_ptr<PipelineEncoder>> Compile(tokenizer::EncoderDefinition definition,
                                                          const TokenizerOptions& options);
  static Result<std::unique_ptr<PipelineEncoder>> CompileWith(
      tokenizer::EncoderDefinition definition, const MakeMerger& make_merger);

  std::vector<Token> EncodeInChunks(SecretView text, SecretView literal,
                                    const OnChunk& on_chunk) const override;
  std::vector<Token> Encode(SecretView text, SecretView literal) const override;
  size_t AddSpecialTokens(std::vector<Token>& tokens) const override;
  Encoding EncodeWithOffsets(SecretView text, SecretView literal = {}) const override;

  // Less the Unicode tables, which all encoders share.
  size_t table_bytes() const;

 private:
  tokenizer::Text Run(SecretView bytes, SecretView literal, bool wants_origins,
                      const OnChunk& on_chunk) const;
  void DropUnknownBytes(tokenizer::Text& text) const;

  tokenizer::Pipeline pipeline_;
  tokenizer::AddedTokens raw_tokens_, normalized_tokens_;
  // [byte]: whether it has no token. Absent if all have one.
  std::optional<ct::WordTable> unknown_bytes_;
  std::unique_ptr<tokenizer::Merger> merger_;
};

}  // namespace sordino
