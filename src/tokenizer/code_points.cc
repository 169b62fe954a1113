#include "tokenizer/code_points.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace sordino::tokenizer {
namespace {

// Of the blocks at each level below the root.
constexpr unsigned kBlockBits = 5;
constexpr uint32_t kBlockSize = 1U << kBlockBits;
constexpr uint32_t kQueryLimit = 1U << 21;

// Returns the distinct blocks of `values`, and replaces each block there by its number among them.
std::vector<uint32_t> ShareBlocks(std::vector<uint32_t>& values) {
  using Block = std::array<uint32_t, kBlockSize>;
  std::map<Block, uint32_t> numbers;
  std::vector<uint32_t> distinct;
  for (size_t i = 0; i < values.size() / kBlockSize; ++i) {
    Block block;
    std::copy_n(&values[i * kBlockSize], kBlockSize, block.begin());
    const auto [entry, is_new] = numbers.try_emplace(block, numbers.size());
    if (is_new) distinct.insert(distinct.end(), block.begin(), block.end());
    values[i] = entry->second;
  }
  values.resize(values.size() / kBlockSize);
  return distinct;
}

}  // namespace

Words DecodeUtf8(std::span<const Cell> cells) {
  SecretText padded = BytesOf(cells, 0);
  padded.resize(cells.size() + 3);
  return Tabulate(cells.size(), [bytes = padded.data(), masks = BitMasker()](size_t i) {
    const Word lead(bytes[i]);
    const Word two = lead << 6 | Word(bytes[i + 1] & 0x3F);
    const Word three = two << 6 | Word(bytes[i + 2] & 0x3F);
    const Word four = three << 6 | Word(bytes[i + 3] & 0x3F);
    const Word longer = masks.Select(lead, 4, four & 0x1FFFFF, three & 0xFFFF);
    return masks.Select(lead, 7, masks.Select(lead, 5, longer, two & 0x7FF), lead);
  });
}

CodePointTable::CodePointTable(const std::function<uint32_t(int32_t)>& value_of) {
  std::vector<uint32_t> values(kQueryLimit);
  for (uint32_t i = 0; i < kCodePoints; ++i) values[i] = value_of(static_cast<int32_t>(i));
  levels_[0] = ct::WordTable(ShareBlocks(values));
  levels_[1] = ct::WordTable(ShareBlocks(values));
  levels_[2] = ct::WordTable(values);
}

Words CodePointTable::LookUp(std::span<const Word> code_points) const {
  Words found(code_points.size());
  for (size_t level = levels_.size(); level-- > 0;) {
    const auto shift = static_cast<unsigned>(level * kBlockBits);
    const uint32_t digits = level + 1 == levels_.size() ? UINT32_MAX : kBlockSize - 1;
    for (size_t i = 0; i < found.size(); ++i) {
      found[i] = found[i] << kBlockBits | (code_points[i] >> shift & digits);
    }
    found = levels_[level].LookUp(std::move(found));
  }
  return found;
}

}  // namespace sordino::tokenizer
