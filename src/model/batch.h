// The input of one forward pass: rows from any requests, at any positions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "oblivious/secret.h"

namespace sordino {

// KV is stored in pages. Page i of a sequence holds its positions from i * kPageTokens on.
constexpr size_t kPageTokens = 16;
enum class PageId : uint32_t {};

// LongRoPE has one set of frequencies for short sequences and one for long; other models have
// only the first. Keys made under one are of no use under the other.
enum class RopeRange : uint8_t { kShort, kLong };

constexpr float kAttentionUnit = 65536;

// The next `rows` rows of a batch belong to one sequence, in rising order of position. Each
// attends to every earlier position, whose KV is in `pages` already or is a row of the batch.
struct SequenceRows {
  std::span<const PageId> pages;
  size_t rows = 0;
  RopeRange rope_range = RopeRange::kShort;

  // If not empty, the rows' true positions, which stay secret. None is below `first_hidden`, and
  // the batch's `positions` are one upper bound. Such rows replace KV that is there already.
  std::span<const Secret<uint32_t>> hidden_positions = {};
  size_t first_hidden = 0;

  // If not empty, each position's element grows by the attention that it gets from the rows at
  // `first_watched` and later, in all layers but the last. It is in whole parts of kAttentionUnit,
  // so that the sums do not depend on their order.
  std::span<Secret<uint32_t>> attention = {};
  size_t first_watched = 0;
};

struct Batch {
  std::vector<SequenceRows> sequences;
  std::vector<Token> tokens;        // [rows]
  std::vector<uint32_t> positions;  // [rows]
  std::vector<uint32_t> outputs;    // The rows whose logits are wanted, rising.
};

// Where a sequence's rows attend, summed over the heads, in whole parts of kAttentionUnit.
struct AttentionMap {
  // For each key up to the last row's: one or zero, for whether it counts in the first column, and
  // in its page's.
  std::vector<Secret<float>> is_foreign;
  std::vector<Secret<float>> is_own;
  std::vector<Secret<uint32_t>> cells = {};  // [rows][1 + pages]

  size_t columns() const { return 1 + DivideUp(is_own.size(), kPageTokens); }
  std::span<const Secret<uint32_t>> Row(size_t row) const {
    return std::span(cells).subspan(row * columns(), columns());
  }
};

// Consecutive positions of one sequence's KV.
struct KvRange {
  std::span<const PageId> pages;
  size_t first = 0;
};

}  // namespace sordino
