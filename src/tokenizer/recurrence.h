// The last token of each prefix of a text: the longest token that ends there and accepts the last
// token of the prefix before its right part. See merge_forest.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tokenizer/cells.h"
#include "tokenizer/matcher.h"
#include "tokenizer/merge_forest.h"

namespace sordino::tokenizer {

// A choice is a token's length above this many bits of its number in the forest. Zero is no token.
constexpr unsigned kNumberBits = kIdBits;
constexpr uint32_t kNumberMask = (1U << kNumberBits) - 1;

// What the matcher's tables hold for a node.
constexpr size_t kNodeRecordWords = 2;
uint64_t NodeRecord(const ForestNode& node, uint32_t number);

// What the tokens of each length ask of the recurrence, in the order of the matcher's tables.
struct Lengths {
  Lengths() = default;
  Lengths(const BpeModel& model, const std::vector<ForestNode>& nodes, const KeyTables& tables);

  size_t count = 0;
  std::array<int32_t, kMaxKeyBytes> lengths{};
  std::array<int32_t, kMaxKeyBytes> right_bytes{};  // Of the longest right part.
  std::array<bool, kMaxKeyBytes> has_only_whole{};  // Some token is reached only as a whole piece.
};

// Writes a choice for each position of the block. It reads the kMaxKeyBytes choices before them.
// `piece_lengths` has, for each position, the length of the
// piece that ends there, or zero.
//
// Reveals: the number of positions.
void ChooseLastTokens(const Lengths& lengths, const Matcher& block, const SecretByte* piece_lengths,
                      Word* choices);

}  // namespace sordino::tokenizer
