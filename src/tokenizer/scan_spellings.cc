#include <algorithm>
#include <numeric>

#include "base/numbers.h"
#include "oblivious/permute_scan.h"
#include "tokenizer/spellings.h"

namespace sordino::tokenizer {
namespace {

// A directory entry is a token's length, a flag and its rank when the longest come first.
constexpr unsigned kSpecialBit = kIdBits;
constexpr unsigned kLengthShift = kSpecialBit + 1;

// Slab k has the bytes from k * kSlabBytes on, of just the tokens that are so long. Those have the
// lowest ranks, so one rank serves all slabs and little is padding.
constexpr size_t kSlabBytes = 3;

class ScanSpellings final : public Spellings {
 public:
  ScanSpellings(const DecoderDefinition& definition, size_t max_bytes) : max_bytes_(max_bytes) {
    const auto& entries = definition.entries;
    const auto length = [&](uint32_t id) {
      return static_cast<uint32_t>(entries[id].bytes.size());
    };
    std::vector<uint32_t> ranked(entries.size());
    std::iota(ranked.begin(), ranked.end(), 0);
    std::ranges::stable_sort(ranked, std::greater(), length);
    for (size_t first = 0; first < max_bytes_; first += kSlabBytes) {
      const auto end =
          std::ranges::partition_point(ranked, [&](uint32_t id) { return length(id) > first; });
      slabs_.emplace_back(end - ranked.begin(), kSlabBytes);
    }
    std::vector<uint32_t> directory(entries.size());
    for (uint32_t rank = 0; rank < entries.size(); ++rank) {
      const uint32_t id = ranked[rank];
      directory[id] =
          length(id) << kLengthShift | uint32_t{entries[id].special} << kSpecialBit | rank;
      for (size_t k = 0; k < length(id); ++k) {
        slabs_[k / kSlabBytes].at(rank, k % kSlabBytes) = entries[id].bytes[k];
      }
    }
    directory_ = ct::WordTable(directory);
  }

  Spelled LookUp(std::span<const Token> tokens) const override {
    const Words entries = directory_.LookUp({tokens.begin(), tokens.end()});
    const size_t stride = RoundUp(tokens.size(), ct::kScanQueries);
    Words ranks(stride);
    for (size_t i = 0; i < tokens.size(); ++i) ranks[i] = entries[i] & (kIdLimit - 1);
    SecretText columns(slabs_.size() * kSlabBytes * stride);
    for (size_t k = 0; k < slabs_.size(); ++k) {
      slabs_[k].LookUp(ranks, std::span(columns).subspan(k * kSlabBytes * stride));
    }

    Spelled spelled{{}, {}, SecretText(tokens.size() * max_bytes_)};
    for (size_t i = 0; i < tokens.size(); ++i) {
      spelled.lengths.push_back(entries[i] >> kLengthShift);
      spelled.is_special.emplace_back(entries[i] >> kSpecialBit & 1);
      for (size_t k = 0; k < max_bytes_; ++k)
        spelled.bytes[i * max_bytes_ + k] = columns[k * stride + i];
    }
    return spelled;
  }

 private:
  size_t max_bytes_;
  ct::WordTable directory_;  // [id]
  std::vector<ct::ScanTable> slabs_;
};

}  // namespace

std::unique_ptr<Spellings> NewScanSpellings(const DecoderDefinition& definition, size_t max_bytes) {
  return std::make_unique<ScanSpellings>(definition, max_bytes);
}

}  // namespace sordino::tokenizer
