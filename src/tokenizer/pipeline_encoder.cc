#include "tokenizer/pipeline_encoder.h"

#include <algorithm>
#include <utility>

#include "tokenizer/bpe.h"
#include "tokenizer/characters.h"
#include "tokenizer/merge_loop.h"
#include "tokenizer/nfc.h"
#include "tokenizer/pieces.h"
#include "tokenizer/spacing.h"
#include "tokenizer/spelling.h"

namespace sordino {
namespace {

using tokenizer::AddedToken;
using tokenizer::Pipeline;
using tokenizer::Prefix;
using tokenizer::Text;
using tokenizer::Word;

constexpr size_t kMaxTextBytes = size_t{1} << 30;

std::optional<ct::WordTable> FindUnknownBytes(const tokenizer::BpeModel& model) {
  std::vector<uint32_t> unknown(256);
  for (unsigned byte = 0; byte < unknown.size(); ++byte)
    unknown[byte] = tokenizer::OccursInUtf8(byte);
  for (const std::string& bytes : model.spellings) {
    if (bytes.size() == 1) unknown[static_cast<uint8_t>(bytes[0])] = false;
  }
  if (std::ranges::max(unknown) == 0) return std::nullopt;
  return ct::WordTable(unknown);
}

bool AddsPrefixes(const Pipeline& pipeline) {
  return pipeline.normalizer.prefix != Prefix::kNone ||
         pipeline.pre_tokenizer.prefix != Prefix::kNone;
}

}  // namespace

Result<std::unique_ptr<Encoder>> Encoder::Load(const nlohmann::json& definition,
                                               const TokenizerOptions& options) {
  SORDINO_ASSIGN(auto parsed, tokenizer::ReadEncoderDefinition(definition));
  SORDINO_ASSIGN(auto encoder, PipelineEncoder::Compile(std::move(parsed), options));
  return encoder;
}

Result<std::unique_ptr<PipelineEncoder>> PipelineEncoder::Compile(
    tokenizer::EncoderDefinition definition, const TokenizerOptions& options) {
  using namespace tokenizer;
  return CompileWith(std::move(definition),
                     [&](const BpeModel& model) -> Result<std::unique_ptr<Merger>> {
                       if (options.backend == TokenizerBackend::kScan)
                         return Bpe::Compile(model, options.threads);
                       return std::make_unique<MergeLoop>(model, MergeLoop::Pooled(options));
                     });
}

Result<std::unique_ptr<PipelineEncoder>> PipelineEncoder::CompileWith(
    tokenizer::EncoderDefinition definition, const MakeMerger& make_merger) {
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
  const auto too_long = [](const std::string& bytes) {
    return bytes.size() > tokenizer::kMaxKeyBytes;
  };
  if (std::ranges::any_of(model.spellings, too_long)) {
    return Fail("the tokenizer's tokens of over {} bytes are not supported",
                tokenizer::kMaxKeyBytes);
  }
  auto encoder = std::make_unique<PipelineEncoder>();
  SORDINO_ASSIGN(encoder->raw_tokens_, tokenizer::AddedTokens::Compile(raw, false));
  SORDINO_ASSIGN(encoder->normalized_tokens_,
                 tokenizer::AddedTokens::Compile(normalized, pipeline.normalizer.folds_marks));
  SORDINO_ASSIGN(encoder->merger_, make_merger(model));
  encoder->unknown_bytes_ = FindUnknownBytes(model);
  if (pipeline.nfc) tokenizer::PrepareNfc();
  if (pipeline.pattern != tokenizer::Pattern::kNone) tokenizer::Characters::Prepare();
  encoder->pipeline_ = std::move(pipeline);
  return encoder;
}

// As Hugging Face does: after splitting and before merging.
void PipelineEncoder::DropUnknownBytes(Text& text) const {
  const std::span<Word> cells = text.cells;
  const tokenizer::Words unknown = unknown_bytes_->LookUp(
      tokenizer::Tabulate(cells.size(), [=](size_t i) { return cells[i] & 0xFF; }));
  SecretText keep(cells.size());
  Word dropped_start;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Word dropped = unknown[i] & cells[i] >> tokenizer::kTextBit;
    cells[i] |= dropped_start;
    dropped_start = cells[i] & dropped << tokenizer::kStartBit;
    keep[i] = SecretByte(dropped ^ 1);
  }
  text.Keep(keep);
}

Text PipelineEncoder::Run(SecretView bytes, SecretView literal, bool wants_origins,
                          const OnChunk& on_chunk) const {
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
  if (unknown_bytes_) DropUnknownBytes(text);
  merger_->Encode(text, on_chunk);
  return text;
}

std::vector<Token> PipelineEncoder::Encode(SecretView text, SecretView literal) const {
  return EncodeInChunks(text, literal, {});
}

std::vector<Token> PipelineEncoder::EncodeInChunks(SecretView text, SecretView literal,
                                                   const OnChunk& on_chunk) const {
  std::vector<Token> tokens = Run(text, literal, false, on_chunk).cells;
  tokens.shrink_to_fit();
  return tokens;
}

Encoding PipelineEncoder::EncodeWithOffsets(SecretView text, SecretView literal) const {
  auto [tokens, begins] = Run(text, literal, true, {});
  std::vector<Word> ends(tokens.size(), static_cast<uint32_t>(text.size()));
  for (size_t i = 1; i < tokens.size(); ++i) {
    ends[i - 1] = begins[i] + ct::Equal(begins[i], begins[i - 1]).Bit<uint32_t>();
  }
  if (!tokens.empty()) begins.front() = 0;
  return {std::move(tokens), std::move(begins), std::move(ends)};
}

size_t PipelineEncoder::AddSpecialTokens(std::vector<Token>& tokens) const {
  tokens.insert(tokens.begin(), pipeline_.ids_before.begin(), pipeline_.ids_before.end());
  tokens.insert(tokens.end(), pipeline_.ids_after.begin(), pipeline_.ids_after.end());
  return pipeline_.ids_before.size();
}

size_t PipelineEncoder::table_bytes() const {
  return raw_tokens_.table_bytes() + normalized_tokens_.table_bytes() + merger_->table_bytes();
}

}  // namespace sordino
