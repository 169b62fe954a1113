// The blocks that an epoch has fetched so far. Every search scans all of them.
#pragma once

#include <vector>

#include "oblivious/mask.h"
#include "oram/blocks.h"

namespace sordino::oram {

// Reveals: its number of entries.
class Stash {
 public:
  // `capacity` is a multiple of 8.
  Stash(size_t capacity, size_t words);

  size_t size() const { return size_; }
  size_t bytes() const { return (indices_.size() + planes_.size()) * sizeof(Word); }
  void Clear();

  // Adds an entry, and says whether an earlier one has this index. Then the new one is never found.
  ct::Mask Add(Index index);
  Word& At(size_t entry, size_t word) { return planes_[word * indices_.size() + entry]; }

  // The block of an index that has been added.
  void Find(Index index, std::span<Word> block) const;

 private:
  size_t size_ = 0;
  std::vector<Word> indices_;
  std::vector<Word> planes_;  // [words][capacity]
};

}  // namespace sordino::oram
