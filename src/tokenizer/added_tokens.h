// Finds added tokens as Hugging Face does: the leftmost first, and there the longest.
#pragma once

#include <cstddef>
#include <vector>

#include "base/result.h"
#include "tokenizer/cells.h"
#include "tokenizer/definition.h"
#include "tokenizer/key_tables.h"

namespace sordino::tokenizer {

class AddedTokens {
 public:
  // With `spaces_are_marks`, the text's spaces stand for U+2581, which no token strips.
  static Result<AddedTokens> Compile(const std::vector<AddedToken>& tokens, bool spaces_are_marks);

  size_t table_bytes() const { return special_.bytes() + ordinary_.bytes(); }

  // Puts each token in the cell of its first byte. Its other bytes become gaps, as does the white
  // space that it strips.
  //
  // Reveals: the number of cells.
  void Extract(Text& text) const;

 private:
  Words LongestMatches(const Text& text) const;
  void ApplyOptions(const Text& text, Words& covers) const;

  // Their keys are reversed, as the matcher finds keys by their ends.
  KeyTables special_, ordinary_;
  bool has_options_ = false;
  bool spaces_are_marks_ = false;
};

}  // namespace sordino::tokenizer
