// Byte-pair encoding without a merge loop: match, choose each prefix's last token, and walk back.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/result.h"
#include "oblivious/permute_scan.h"
#include "tokenizer/cells.h"
#include "tokenizer/definition.h"
#include "tokenizer/key_tables.h"
#include "tokenizer/recurrence.h"

namespace sordino::tokenizer {

class Bpe {
 public:
  static Result<Bpe> Compile(const BpeModel& model);

  size_t table_bytes() const { return tables_.bytes() + ids_.bytes(); }

  // Replaces the cells by the ids of their tokens, added ones included. A token's origin is that of
  // its first byte.
  //
  // Reveals: the number of cells and of tokens.
  void Encode(Text& text, size_t threads) const;

 private:
  void DropUnknownBytes(Text& text) const;
  // Gives kMaxKeyBytes zeros, and then a choice for each cell.
  Words LastTokens(const Text& text, size_t threads) const;

  KeyTables tables_;
  Lengths lengths_;
  ct::WordTable ids_;  // [number in the forest]
  // [byte]: whether it has no token. Absent if all have one.
  std::optional<ct::WordTable> unknown_bytes_;
};

}  // namespace sordino::tokenizer
