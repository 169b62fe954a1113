#include <algorithm>
#include <cstring>

#include "oram/replica_pool.h"
#include "tokenizer/spellings.h"

namespace sordino::tokenizer {
namespace {

// A block is a word of facts, and then the token's first bytes. Blocks as wide as the longest token
// would take twenty times as long to reshuffle, so the few tokens' longer tails are swept.
constexpr size_t kHeadWords = 2;
constexpr size_t kHeadBytes = kHeadWords * sizeof(uint64_t);
constexpr unsigned kSpecialBit = kIdBits;  // Below it is the tail's number.
constexpr unsigned kLengthShift = kSpecialBit + 1;

// Each token is one access, and their number is public. So all requests share the epochs, and none
// has to pad.
class OramSpellings final : public Spellings {
 public:
  OramSpellings(const DecoderDefinition& definition, size_t max_bytes)
      : max_bytes_(max_bytes),
        tail_bytes_(std::max(max_bytes, kHeadBytes + 1) - kHeadBytes),
        table_(definition.entries.size(), 1 + kHeadWords) {
    DecoderDefinition tails{{{}}};
    for (size_t id = 0; id < table_.blocks(); ++id) {
      const auto& [bytes, special] = definition.entries[id];
      table_.Plane(0)[id] = bytes.size() << kLengthShift | uint64_t{special} << kSpecialBit;
      for (size_t i = 0; i < std::min(bytes.size(), kHeadBytes); ++i) {
        table_.Plane(1 + i / 8)[id] |= uint64_t{static_cast<uint8_t>(bytes[i])} << (i % 8 * 8);
      }
      if (bytes.size() <= kHeadBytes) continue;
      table_.Plane(0)[id] |= tails.entries.size();
      tails.entries.push_back({bytes.substr(kHeadBytes)});
    }
    tails_ = NewScanSpellings(tails, tail_bytes_);
    reader_ = pool_.emplace(table_, oram::PoolOptions()).Open();
  }

  Spelled LookUp(std::span<const Token> tokens) const override {
    std::vector<oram::Word> blocks(tokens.size() * table_.words());
    {
      const std::lock_guard lock(mutex_);
      reader_->Read(tokens, blocks);
    }
    const auto facts = [&](size_t i) { return Word(blocks[i * table_.words()]); };
    const Spelled tails = tails_->LookUp(
        Tabulate(tokens.size(), [&](size_t i) { return facts(i) & (kIdLimit - 1); }));
    const size_t head_bytes = std::min(max_bytes_, kHeadBytes);
    Spelled spelled{{}, {}, SecretText(tokens.size() * max_bytes_)};
    for (size_t i = 0; i < tokens.size(); ++i) {
      spelled.lengths.push_back(facts(i) >> kLengthShift);
      spelled.is_special.emplace_back(facts(i) >> kSpecialBit & 1);
      SecretByte* bytes = &spelled.bytes[i * max_bytes_];
      std::memcpy(ct::Raw(bytes), &blocks[i * table_.words() + 1], head_bytes);
      std::copy_n(&tails.bytes[i * tail_bytes_], max_bytes_ - head_bytes, bytes + head_bytes);
    }
    return spelled;
  }

 private:
  size_t max_bytes_;
  size_t tail_bytes_;
  oram::BlockTable table_;
  std::unique_ptr<Spellings> tails_;
  std::optional<oram::ReplicaPool> pool_;
  mutable std::mutex mutex_;
  std::unique_ptr<oram::BlockReader> reader_;
};

}  // namespace

std::unique_ptr<Spellings> NewOramSpellings(const DecoderDefinition& definition, size_t max_bytes) {
  return std::make_unique<OramSpellings>(definition, max_bytes);
}

}  // namespace sordino::tokenizer
