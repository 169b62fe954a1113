// The vocabulary as blocks for an ORAM. A token is found by a hash of its bytes, so one table says
// both whether a piece is a token, and whether two parts merge.
#pragma once

#include <span>
#include <vector>

#include "oblivious/permute_scan.h"
#include "oblivious/residue.h"
#include "oram/blocks.h"
#include "tokenizer/cells.h"
#include "tokenizer/definition.h"
#include "tokenizer/perfect_hash.h"

namespace sordino::tokenizer {

// The hash is a polynomial at a random point, so a look-up errs with a chance under 2^-49.
class TokenTable {
 public:
  // The cells from `first` to `end`. If `border` is not `first`, as a merge of the parts there.
  struct Query {
    uint32_t first, border, end;
  };
  struct Answer {
    ct::Mask is_found;
    Word id, rank;
  };

  explicit TokenTable(const BpeModel& model);

  const oram::BlockTable& blocks() const { return blocks_; }
  size_t bytes() const { return blocks_.bytes() + pilots_.bytes(); }
  size_t longest_token() const { return powers_.size() - 1; }

  // Element i is the hash of the first i cells. Reveals: their number.
  std::vector<ct::Residue> Prefixes(std::span<const Cell> cells) const;

  // One block is read for each query, whether the vocabulary has it or not. None is longer than
  // longest_token().
  //
  // Reveals: the queries' places.
  std::vector<Answer> LookUp(std::span<const Query> queries, std::span<const ct::Residue> prefixes,
                             oram::BlockReader& reader) const;

 private:
  ct::Residue HashOf(std::span<const ct::Residue> prefixes, size_t first, size_t end) const;

  uint64_t base_ = 0;
  std::vector<ct::Residue> powers_;  // Of the base, negated.
  PerfectHash places_;
  ct::WordTable pilots_;
  oram::BlockTable blocks_;
};

}  // namespace sordino::tokenizer
