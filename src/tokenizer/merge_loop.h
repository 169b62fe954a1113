// OTRO's back end: ordinary byte-pair merging, with its table in an ORAM.
#pragma once

#include <functional>
#include <memory>

#include "oram/blocks.h"
#include "tokenizer/merger.h"
#include "tokenizer/options.h"
#include "tokenizer/token_table.h"

namespace sordino::tokenizer {

// A text is cut into chunks at the borders of pieces. A chunk's pieces merge side by side, so that
// their look-ups go to the table in batches.
//
// Reveals: each piece's length, and where and in which order its parts merge.
class MergeLoop final : public Merger {
 public:
  using MakeStore = std::function<std::unique_ptr<oram::BlockStore>(const oram::BlockTable&)>;

  static constexpr size_t kChunkCells = 4096;

  // OTRO's store, which is a pool of replicas.
  static MakeStore Pooled(const TokenizerOptions& options);

  MergeLoop(const BpeModel& model, const MakeStore& make_store);

  size_t table_bytes() const override { return table_.bytes() + store_->bytes(); }
  void Encode(Text& text, const Encoder::OnChunk& on_chunk) const override;

 private:
  TokenTable table_;
  bool starts_from_characters_;
  // [byte]: its id, and above that whether no token has a space after this byte.
  ct::WordTable bytes_;
  std::unique_ptr<oram::BlockStore> store_;
};

}  // namespace sordino::tokenizer
