#include "tokenizer/detokenizer.h"

#include <algorithm>

#include "oblivious/compact.h"
#include "tokenizer/spellings.h"

namespace sordino {
namespace {

using tokenizer::Word;

constexpr size_t kMaxTokenBytes = 1024;

class TableDetokenizer final : public Detokenizer {
 public:
  TableDetokenizer(const tokenizer::DecoderDefinition& definition, size_t max_bytes,
                   TokenizerBackend backend)
      : size_(definition.entries.size()),
        strips_(definition.strips_leading_space),
        max_bytes_(max_bytes),
        spellings_(backend == TokenizerBackend::kScan ? NewScanSpellings(definition, max_bytes)
                                                      : NewOramSpellings(definition, max_bytes)) {}

  size_t vocabulary_size() const override { return size_; }
  size_t max_token_bytes() const override { return max_bytes_; }
  bool strips_leading_space() const override { return strips_; }

  PaddedText Decode(std::span<const Token> tokens, SpecialTokens special) const override {
    const auto is_known = [&](size_t i) { return ct::Less(tokens[i], size_); };
    auto [lengths, is_special, bytes] = spellings_->LookUp(tokenizer::Tabulate(
        tokens.size(), [&](size_t i) { return tokens[i] & is_known(i).Bits<uint32_t>(); }));
    SecretText keep(bytes.size());
    for (size_t i = 0; i < tokens.size(); ++i) {
      ct::Mask wanted = is_known(i);
      if (special == SpecialTokens::kSkip) wanted &= ~ct::Mask::FromBit(is_special[i]);
      const Word length = lengths[i] & wanted.Bits<uint32_t>();
      for (uint32_t k = 0; k < max_bytes_; ++k) {
        keep[i * max_bytes_ + k] = ct::Less(Word(ct::Opaque(k)), length).Bit<uint8_t>();
      }
    }
    const Word length = ct::Compact(bytes, keep);
    return {std::move(bytes), length};
  }

 private:
  uint32_t size_;
  bool strips_;
  size_t max_bytes_;
  std::unique_ptr<tokenizer::Spellings> spellings_;
};

}  // namespace

Result<std::unique_ptr<Detokenizer>> Detokenizer::Load(const nlohmann::json& definition,
                                                       TokenizerBackend backend) {
  SORDINO_ASSIGN(const auto parsed, tokenizer::ReadDecoderDefinition(definition));
  size_t max_bytes = 1;
  for (const auto& entry : parsed.entries) max_bytes = std::max(max_bytes, entry.bytes.size());
  if (max_bytes > kMaxTokenBytes) {
    return Fail("the tokenizer's tokens of over {} bytes are not supported", kMaxTokenBytes);
  }
  return std::make_unique<TableDetokenizer>(parsed, max_bytes, backend);
}

PaddedText TextStart::Trim(PaddedText piece) {
  SecretText& bytes = piece.bytes;
  if (bytes.empty()) return piece;
  const ct::Mask strips = pending_ & ct::Equal(bytes.front(), ' ');
  pending_ &= ct::Equal(piece.length, 0);
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = ct::Select(strips, i + 1 < bytes.size() ? bytes[i + 1] : 0, bytes[i]);
  }
  piece.length -= strips.Bit<uint32_t>();
  return piece;
}

}  // namespace sordino
