// The scan back end: byte-pair encoding without a merge loop. It matches, chooses each prefix's
// last token, and walks back.
#pragma once

#include <cstddef>
#include <vector>

#include "base/result.h"
#include "oblivious/permute_scan.h"
#include "tokenizer/cells.h"
#include "tokenizer/definition.h"
#include "tokenizer/key_tables.h"
#include "tokenizer/merger.h"
#include "tokenizer/recurrence.h"

namespace sordino::tokenizer {

// Reveals: the number of cells and of tokens.
class Bpe final : public Merger {
 public:
  static Result<std::unique_ptr<Merger>> Compile(const BpeModel& model, size_t threads);

  size_t table_bytes() const override { return tables_.bytes() + ids_.bytes(); }
  void Encode(Text& text, const Encoder::OnChunk& on_chunk) const override;

 private:
  // Gives kMaxKeyBytes zeros, and then a choice for each cell.
  Words LastTokens(const Text& text) const;

  KeyTables tables_;
  Lengths lengths_;
  ct::WordTable ids_;  // [number in the forest]
  size_t threads_ = 1;
};

}  // namespace sordino::tokenizer
