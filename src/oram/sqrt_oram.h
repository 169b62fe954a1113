// Goldreich and Ostrovsky's square-root ORAM, read-only: one replica of OTRO's pool.
#pragma once

#include <vector>

#include "oram/blocks.h"
#include "oram/permutation.h"
#include "oram/stash.h"

namespace sordino::oram {

// The table's blocks, and a dummy for each access of an epoch, lie under a secret permutation. An
// access reads its block's slot, or a dummy's if the stash has the block. So the slots of an epoch
// are distinct and random, whatever is asked for. For one thread at a time.
class SqrtOram {
 public:
  // Three times the root, since the stash is scanned in vectors and a reshuffle is dear.
  static size_t EpochOf(size_t blocks);

  // It starts spent. The table must outlive it.
  explicit SqrtOram(const BlockTable& table);

  size_t bytes() const { return slots_.size() * sizeof(Word) + stash_.bytes(); }
  size_t accesses_left() const { return accesses_left_; }
  // The slots that this epoch has read, which is what a host sees of it.
  std::span<const uint32_t> trace() const { return trace_; }

  // Starts an epoch, under a fresh permutation. Reveals: the table's shape.
  void Reshuffle();

  // As BlockReader's, for at most accesses_left(). Reveals: their number.
  void Read(std::span<const Index> indices, std::span<Word> blocks);

  // Spends the rest of the epoch, on accesses like any others.
  void Pad();

 private:
  const BlockTable& table_;
  Permutation permutation_;
  Stash stash_;
  std::vector<Word> slots_;  // [words][permutation_.size()]
  std::vector<uint32_t> trace_;
  size_t accesses_left_ = 0;
};

}  // namespace sordino::oram
