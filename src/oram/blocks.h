// A public table whose blocks are read at secret indices, and the ways of holding one.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "oblivious/secret.h"

namespace sordino::oram {

using Index = Secret<uint32_t>;
using Word = Secret<uint64_t>;

constexpr size_t kMaxBlocks = 1'000'000;
// A block's first word has only this many bits, so that a reshuffle can sort by the others.
constexpr unsigned kFirstWordBits = 43;

class BlockTable {
 public:
  BlockTable() = default;
  BlockTable(size_t blocks, size_t words) : blocks_(blocks), words_(words), all_(blocks * words) {}

  size_t blocks() const { return blocks_; }
  size_t words() const { return words_; }
  size_t bytes() const { return all_.size() * sizeof(uint64_t); }

  // One word of every block.
  std::span<uint64_t> Plane(size_t word) { return {&all_[word * blocks_], blocks_}; }
  std::span<const uint64_t> Plane(size_t word) const { return {&all_[word * blocks_], blocks_}; }

 private:
  size_t blocks_ = 0;
  size_t words_ = 0;
  std::vector<uint64_t> all_;
};

// One request's way into a table. For one thread at a time.
class BlockReader {
 public:
  virtual ~BlockReader() = default;

  // Fills `blocks`, which is [indices][words]. Each index is in the table.
  virtual void Read(std::span<const Index> indices, std::span<Word> blocks) = 0;
};

// Thread-safe. It must outlive its readers, and its table must outlive it.
class BlockStore {
 public:
  virtual ~BlockStore() = default;

  virtual std::unique_ptr<BlockReader> Open() = 0;
  // Besides the table's.
  virtual size_t bytes() const = 0;
};

}  // namespace sordino::oram
