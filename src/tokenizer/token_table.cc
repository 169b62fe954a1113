#include "tokenizer/token_table.h"

#include <sodium.h>

#include <algorithm>

#include "tokenizer/merge_forest.h"

namespace sordino::tokenizer {
namespace {

using ct::Residue;

// A block is the rank above the id, and then the hash above the length of the right part.
constexpr unsigned kRightBits = 7;

// Spreads a residue over 64 bits.
Secret<uint64_t> Spread(Residue hash) {
  hash = hash * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

}  // namespace

TokenTable::TokenTable(const BpeModel& model) {
  Check(sodium_init() >= 0);
  randombytes_buf(&base_, sizeof base_);
  base_ &= ct::kPrime;

  // Each token forms by one merge alone: see merge_forest.h.
  std::vector<ForestNode> nodes = BuildForest(model);
  std::erase_if(nodes,
                [&](const ForestNode& node) { return model.spellings[node.id].size() == 1; });
  std::vector<uint64_t> rights(model.spellings.size()), ranks(rights.size()), hashes, spread;
  size_t longest = 1;
  for (const ForestNode& node : nodes) {
    rights[node.id] = node.only_whole() ? 0 : node.right_bytes;
    Residue hash;
    for (const char byte : model.spellings[node.id]) {
      hash = ct::MultiplyAdd(hash, base_, Residue(TextCell(static_cast<uint8_t>(byte))));
    }
    hashes.push_back(hash.raw());
    spread.push_back(Spread(hash).raw());
    longest = std::max(longest, model.spellings[node.id].size());
  }
  for (size_t rank = 0; rank < model.merges.size(); ++rank) {
    const auto& [left, right, result] = model.merges[rank];
    if (model.spellings[right].size() == rights[result]) ranks[result] = rank;
  }
  powers_ = {ct::kPrime - 1};
  while (powers_.size() <= longest) powers_.push_back(ct::MultiplyAdd(powers_.back(), base_, 0));

  spread.push_back(0);  // So that the table is never empty.
  places_ = PerfectHash::Build(spread);
  pilots_ = ct::WordTable({places_.pilots.begin(), places_.pilots.end()});
  blocks_ = oram::BlockTable(places_.slots, 2);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t place = places_.Slot(spread[i]);
    blocks_.Plane(0)[place] = ranks[nodes[i].id] << kIdBits | nodes[i].id;
    blocks_.Plane(1)[place] = hashes[i] << kRightBits | rights[nodes[i].id];
  }
}

std::vector<Residue> TokenTable::Prefixes(std::span<const Cell> cells) const {
  std::vector<Residue> prefixes(cells.size() + 1);
  for (size_t i = 0; i < cells.size(); ++i) {
    prefixes[i + 1] = ct::MultiplyAdd(prefixes[i], base_, Residue(TextCell(SecretByte(cells[i]))));
  }
  return prefixes;
}

Residue TokenTable::HashOf(std::span<const Residue> prefixes, size_t first, size_t end) const {
  return ct::MultiplyAdd(prefixes[first], powers_[end - first], prefixes[end]);
}

std::vector<TokenTable::Answer> TokenTable::LookUp(std::span<const Query> queries,
                                                   std::span<const Residue> prefixes,
                                                   oram::BlockReader& reader) const {
  if (queries.empty()) return {};
  const size_t count = queries.size();
  const auto hashes =
      Tabulate(count, [&](size_t i) { return HashOf(prefixes, queries[i].first, queries[i].end); });
  Words indices =
      pilots_.LookUp(Tabulate(count, [&](size_t i) { return places_.Bucket(Spread(hashes[i])); }));
  for (size_t i = 0; i < count; ++i) indices[i] = places_.Slot(Spread(hashes[i]), indices[i]);
  std::vector<oram::Word> blocks(2 * count);
  reader.Read(indices, blocks);

  return Tabulate(count, [&](size_t i) {
    const auto [first, border, end] = queries[i];
    const oram::Word difference =
        blocks[2 * i + 1] ^ (hashes[i] << kRightBits | (end - border) % 128);
    return Answer{ct::Equal(difference >> (border == first ? kRightBits : 0), 0),
                  Word(blocks[2 * i] & (kIdLimit - 1)), Word(blocks[2 * i] >> kIdBits)};
  });
}

}  // namespace sordino::tokenizer
