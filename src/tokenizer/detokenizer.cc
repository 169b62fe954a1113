#include "tokenizer/detokenizer.h"

#include <algorithm>
#include <numeric>

#include "base/numbers.h"
#include "oblivious/compact.h"
#include "oblivious/permute_scan.h"
#include "tokenizer/cells.h"
#include "tokenizer/definition.h"

namespace sordino {
namespace {

using tokenizer::Word;
using tokenizer::Words;

// A directory entry is a token's length, a flag and its rank when the longest come first.
constexpr unsigned kSpecialBit = tokenizer::kIdBits;
constexpr unsigned kLengthShift = kSpecialBit + 1;
constexpr size_t kMaxTokenBytes = 1024;

// Slab k has the bytes from k * kSlabBytes on, of just the tokens that are so long. Those have the
// lowest ranks, so one rank serves all slabs and little is padding.
constexpr size_t kSlabBytes = 3;

class ScanDetokenizer final : public Detokenizer {
 public:
  explicit ScanDetokenizer(const tokenizer::DecoderDefinition& definition)
      : size_(definition.entries.size()), strips_(definition.strips_leading_space) {
    const auto& entries = definition.entries;
    const auto length = [&](uint32_t id) {
      return static_cast<uint32_t>(entries[id].bytes.size());
    };
    std::vector<uint32_t> ranked(size_);
    std::iota(ranked.begin(), ranked.end(), 0);
    std::ranges::stable_sort(ranked, std::greater(), length);
    max_bytes_ = std::max<size_t>(length(ranked.front()), 1);
    for (size_t first = 0; first < max_bytes_; first += kSlabBytes) {
      const auto end =
          std::ranges::partition_point(ranked, [&](uint32_t id) { return length(id) > first; });
      slabs_.emplace_back(end - ranked.begin(), kSlabBytes);
    }
    std::vector<uint32_t> directory(size_);
    for (uint32_t rank = 0; rank < size_; ++rank) {
      const uint32_t id = ranked[rank];
      directory[id] =
          length(id) << kLengthShift | uint32_t{entries[id].special} << kSpecialBit | rank;
      for (size_t k = 0; k < length(id); ++k) {
        slabs_[k / kSlabBytes].at(rank, k % kSlabBytes) = entries[id].bytes[k];
      }
    }
    directory_ = ct::WordTable(directory);
  }

  size_t vocabulary_size() const override { return size_; }
  size_t max_token_bytes() const override { return max_bytes_; }
  bool strips_leading_space() const override { return strips_; }

  PaddedText Decode(std::span<const Token> tokens, SpecialTokens special) const override {
    const Words entries = directory_.LookUp({tokens.begin(), tokens.end()});
    const size_t stride = RoundUp(tokens.size(), ct::kScanQueries);
    Words ranks(stride);
    for (size_t i = 0; i < tokens.size(); ++i) ranks[i] = entries[i] & (tokenizer::kIdLimit - 1);
    SecretText columns(slabs_.size() * kSlabBytes * stride);
    for (size_t k = 0; k < slabs_.size(); ++k) {
      slabs_[k].LookUp(ranks, std::span(columns).subspan(k * kSlabBytes * stride));
    }

    PaddedText text{SecretText(tokens.size() * max_bytes_), 0};
    SecretText keep(text.bytes.size());
    for (size_t i = 0; i < tokens.size(); ++i) {
      ct::Mask wanted = ct::Less(tokens[i], static_cast<uint32_t>(size_));
      if (special == SpecialTokens::kSkip) wanted &= ~tokenizer::Has(entries[i], kSpecialBit);
      const Word length = entries[i] >> kLengthShift & wanted.Bits<uint32_t>();
      for (uint32_t k = 0; k < max_bytes_; ++k) {
        text.bytes[i * max_bytes_ + k] = columns[k * stride + i];
        keep[i * max_bytes_ + k] = ct::Less(Word(ct::Opaque(k)), length).Bit<uint8_t>();
      }
    }
    text.length = ct::Compact(text.bytes, keep);
    return text;
  }

 private:
  size_t size_;
  bool strips_;
  size_t max_bytes_;
  ct::WordTable directory_;  // [id]
  std::vector<ct::ScanTable> slabs_;
};

}  // namespace

Result<std::unique_ptr<Detokenizer>> Detokenizer::Load(const nlohmann::json& definition) {
  SORDINO_ASSIGN(const auto parsed, tokenizer::ReadDecoderDefinition(definition));
  for (const auto& entry : parsed.entries) {
    if (entry.bytes.size() > kMaxTokenBytes) {
      return Fail("the tokenizer's tokens of over {} bytes are not supported", kMaxTokenBytes);
    }
  }
  return std::make_unique<ScanDetokenizer>(parsed);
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
