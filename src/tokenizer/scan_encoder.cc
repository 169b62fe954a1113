#include "tokenizer/scan_encoder.h"

#include <algorithm>
#include <utility>

#include "tokenizer/characters.h"
#include "tokenizer/nfc.h"
#include "tokenizer/pieces.h"
#include "tokenizer/spacing.h"

namespace sordino {
namespace {

using tokenizer::AddedToken;
using tokenizer::Pipeline;
using tokenizer::Prefix;
using tokenizer::Text;
using tokenizer::Word;

constexpr size_t kMaxTextBytes = size_t{1} << 30;

bool AddsPrefixes(const Pipeline& pipeline) {
  return pipeline.normalizer.prefix != Prefix::kNone ||
         pipeline.pre_tokenizer.prefix != Prefix::kNone;
}

}  // namespace

Result<std::unique_ptr<Encoder>> Encoder::Load(const nlohmann::json& definition, size_t threads) {
  SORDINO_ASSIGN(auto parsed, tokenizer::ReadEncoderDefinition(definition));
  SORDINO_ASSIGN(auto encoder, ScanEncoder::Compile(std::move(parsed), threads));
  return encoder;
}

Result<std::unique_ptr<ScanEncoder>> ScanEncoder::Compile(tokenizer::EncoderDefinition definition,
                                                          size_t threads) {
  auto& [pipeline, model, added_tokens] = definition;
  std::vector<AddedToken> raw, normalized;
  for (const AddedToken& token : added_tokens) {
    if (token.content.size() == 1 && AddsPrefixes(pipeline)) {
      return Fail("the tokenizer's added token of one byte is not supported with a prefix space");
    }
    (token.normalized ? normalized : raw).push_back(token);
    // Or merges could make a control token of literal text.
    if (token.special && token.id < model.spellings.size() &&
        model.spellings[token.id].size() > 1) {
      model.spellings[token.id].clear();
    }
  }
  auto encoder = std::make_unique<ScanEncoder>();
  SORDINO_ASSIGN(encoder->raw_tokens_, tokenizer::AddedTokens::Compile(raw, false));
  SORDINO_ASSIGN(encoder->normalized_tokens_,
                 tokenizer::AddedTokens::Compile(normalized, pipeline.normalizer.folds_marks));
  SORDINO_ASSIGN(encoder->bpe_, tokenizer::Bpe::Compile(model));
  if (pipeline.nfc) tokenizer::PrepareNfc();
  if (pipeline.pattern != tokenizer::Pattern::kNone) tokenizer::Characters::Prepare();
  encoder->pipeline_ = std::move(pipeline);
  encoder->threads_ = std::max<size_t>(threads, 1);
  return encoder;
}

Text ScanEncoder::Run(SecretView bytes, SecretView literal, bool wants_origins) const {
  Check(bytes.size() < kMaxTextBytes && (literal.empty() || literal.size() == bytes.size()));
  Text text;
  if (bytes.empty()) return text;
  const size_t gap = AddsPrefixes(pipeline_) ? 1 : 0;
  text.cells.resize(gap + bytes.size());
  const std::span<Word> cells = std::span(text.cells).subspan(gap);
  for (size_t i = 0; i < bytes.size(); ++i) cells[i] = tokenizer::TextCell(bytes[i]);
  for (size_t i = 0; i < literal.size(); ++i) {
    // The sum carries unless the flag is zero.
    cells[i] |= (Word(literal[i]) + 255) >> 8 << tokenizer::kLiteralBit;
  }
  if (wants_origins) {
    text.origins = tokenizer::Tabulate(
        text.size(), [=](size_t i) { return Word(static_cast<uint32_t>(i - std::min(i, gap))); });
  }

  raw_tokens_.Extract(text);
  if (pipeline_.nfc) tokenizer::ApplyNfc(text);
  tokenizer::ApplySpacing(pipeline_.normalizer, text);
  normalized_tokens_.Extract(text);
  tokenizer::ApplySpacing(pipeline_.pre_tokenizer, text);
  tokenizer::MarkPieces(pipeline_.pattern, text);
  bpe_.Encode(text, threads_);
  return text;
}

std::vector<Token> ScanEncoder::Encode(SecretView text, SecretView literal) const {
  std::vector<Token> tokens = Run(text, literal, false).cells;
  tokens.shrink_to_fit();
  return tokens;
}

Encoding ScanEncoder::EncodeWithOffsets(SecretView text, SecretView literal) const {
  auto [tokens, begins] = Run(text, literal, true);
  std::vector<Word> ends(tokens.size(), static_cast<uint32_t>(text.size()));
  for (size_t i = 1; i < tokens.size(); ++i) {
    ends[i - 1] = begins[i] + ct::Equal(begins[i], begins[i - 1]).Bit<uint32_t>();
  }
  if (!tokens.empty()) begins.front() = 0;
  return {std::move(tokens), std::move(begins), std::move(ends)};
}

size_t ScanEncoder::AddSpecialTokens(std::vector<Token>& tokens) const {
  tokens.insert(tokens.begin(), pipeline_.ids_before.begin(), pipeline_.ids_before.end());
  tokens.insert(tokens.end(), pipeline_.ids_after.begin(), pipeline_.ids_after.end());
  return pipeline_.ids_before.size();
}

size_t ScanEncoder::table_bytes() const {
  return raw_tokens_.table_bytes() + normalized_tokens_.table_bytes() + bpe_.table_bytes();
}

}  // namespace sordino
