// Batches for sequences whose pages the caller lays out.
#pragma once

#include <vector>

#include "model/batch.h"

namespace sordino {

inline std::vector<PageId> PagesFrom(size_t first, size_t count) {
  std::vector<PageId> pages(count);
  for (size_t i = 0; i < count; ++i) pages[i] = static_cast<PageId>(first + i);
  return pages;
}

// Adds positions [first, end) of a sequence, and wants the logits of those from `first_output` on.
inline void AddRows(std::span<const Token> tokens, SequenceRows sequence, size_t first, size_t end,
                    size_t first_output, Batch& batch) {
  sequence.rows = end - first;
  batch.sequences.push_back(sequence);
  for (size_t position = first; position < end; ++position) {
    if (position >= first_output) batch.outputs.push_back(batch.tokens.size());
    batch.tokens.push_back(tokens[position]);
    batch.positions.push_back(position);
  }
}

}  // namespace sordino
