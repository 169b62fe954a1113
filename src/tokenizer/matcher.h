// Finds, for every position of a text and every length, the key that ends there.
#pragma once

#include <cstddef>
#include <cstdint>

#include "oblivious/scratch.h"
#include "tokenizer/cells.h"
#include "tokenizer/haystack.h"
#include "tokenizer/key_tables.h"

namespace sordino::tokenizer {

// Works on one block of a text at a time. The tables and the text must outlive it.
//
// Reveals: the text's length.
class Matcher {
 public:
  Matcher(const KeyTables& tables, const Haystack& text);

  // The positions that share one sweep of the tables.
  size_t block_size() const { return block_size_; }
  // Searches the block that starts at `first`, a multiple of block_size().
  void Search(size_t first);

  // Of the block, with padding.
  size_t positions() const { return positions_; }
  // For each position of the block, one word of the record of the key that ends there and has the
  // length of tables.lengths[length_index]. Zero if there is none.
  const uint32_t* records(size_t length_index, size_t word) const {
    return &records_[(length_index * tables_.record_words + word) * stride_];
  }

 private:
  const KeyTables& tables_;
  const Haystack& text_;
  size_t block_size_;
  size_t positions_ = 0;
  size_t stride_;
  // Both are secret.
  ct::ScratchArray<uint32_t> records_;
  ct::ScratchArray<uint8_t> columns_;
};

// Raises each of `highest` to the highest one-word record of the keys that end at its position.
// It has text.padded_size() elements.
//
// Reveals: the text's length.
void RaiseToHighestRecords(const KeyTables& tables, const Haystack& text, Words& highest);

}  // namespace sordino::tokenizer
