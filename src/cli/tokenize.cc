#include "cli/tokenize.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/parallel.h"
#include "cli/standard_io.h"
#include "json/reader.h"
#include "json/writer.h"
#include "oblivious/utf8.h"
#include "tokenizer/detokenizer.h"
#include "tokenizer/encoder.h"

namespace sordino {
namespace {

// Bounds the padded buffers, which are many times as long as the text.
constexpr size_t kTokensAtOnce = 1024;

Result<nlohmann::json> ReadDefinition(const std::string& tokenizer, const HubOptions& options) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(tokenizer, ignored) ||
      (tokenizer.ends_with(".json") && !std::filesystem::is_directory(tokenizer, ignored))) {
    return ReadJsonFile(tokenizer);
  }
  SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(tokenizer, options));
  SORDINO_ASSIGN(const std::filesystem::path file, source.Fetch("tokenizer.json"));
  return ReadJsonFile(file);
}

Result<json::Tokens> ReadIds(SecretView input, size_t vocabulary_size) {
  SORDINO_ASSIGN(const json::Value value, json::Parse(input));
  if (const auto* array = value.As<json::Array>(); array && array->empty()) return json::Tokens();
  if (const auto* ids = value.As<json::Tokens>()) {
    ct::Mask in_range(true);
    for (const Token id : *ids) in_range &= ct::Less(id, static_cast<uint32_t>(vocabulary_size));
    // The refusal shows as much.
    if (Declassify(in_range, Reveal::kInvalidInput)) return *ids;
  }
  return Fail("expected an array of token ids from 0 to {}", vocabulary_size - 1);
}

SecretText DecodeText(const Detokenizer& detokenizer, std::span<const Token> tokens) {
  TextStart start(detokenizer);
  SecretText bytes;
  for (size_t first = 0; first < tokens.size(); first += kTokensAtOnce) {
    const auto some = tokens.subspan(first, std::min(kTokensAtOnce, tokens.size() - first));
    const PaddedText piece = start.Trim(detokenizer.Decode(some, SpecialTokens::kKeep));
    // The text is about to be printed.
    bytes.insert(bytes.end(), piece.bytes.begin(),
                 piece.bytes.begin() + Declassify(piece.length, Reveal::kOutput));
  }
  ct::RepairedText text =
      ct::Utf8Repairer().Push(bytes, static_cast<uint32_t>(bytes.size()), ct::Mask(true));
  // Likewise.
  text.bytes.resize(Declassify(text.length, Reveal::kOutput));
  return std::move(text.bytes);
}

}  // namespace

Status RunTokenize(const TokenizeOptions& options) {
  const bool jsonl = options.jsonl;
  SORDINO_ASSIGN(const nlohmann::json definition, ReadDefinition(options.tokenizer, options.hub));
  SORDINO_ASSIGN(const auto encoder,
                 Encoder::Load(definition, {options.backend, AvailableCores()}));
  return ForEachInput(jsonl, [&](SecretView input) -> Status {
    SORDINO_ASSIGN(const SecretText text, ReadText(input, jsonl));
    Print(json::Writer().Integers(encoder->Encode(text)).Raw("\n").FinishExact());
    return {};
  });
}

Status RunDetokenize(const TokenizeOptions& options) {
  const bool jsonl = options.jsonl;
  SORDINO_ASSIGN(const nlohmann::json definition, ReadDefinition(options.tokenizer, options.hub));
  SORDINO_ASSIGN(const auto detokenizer, Detokenizer::Load(definition, options.backend));
  return ForEachInput(jsonl, [&](SecretView input) -> Status {
    SORDINO_ASSIGN(const json::Tokens tokens, ReadIds(input, detokenizer->vocabulary_size()));
    const SecretText text = DecodeText(*detokenizer, tokens);
    Print(jsonl ? json::Writer().Raw(R"({"text":)").String(text).Raw("}\n").FinishExact() : text);
    return {};
  });
}

}  // namespace sordino
