#include "stores.h"

#include <sodium.h>

#include <algorithm>
#include <bit>

#include "base/result.h"
#include "oram/sqrt_oram.h"

namespace sordino::oram {
namespace {

// A store whose readers all use one state.
class SharedStore : public BlockStore, public BlockReader {
 public:
  std::unique_ptr<BlockReader> Open() override {
    struct Reader final : BlockReader {
      explicit Reader(BlockReader& of) : store(of) {}
      void Read(std::span<const Index> indices, std::span<Word> blocks) override {
        store.Read(indices, blocks);
      }
      BlockReader& store;
    };
    return std::make_unique<Reader>(*this);
  }
};

class PlainStore final : public SharedStore {
 public:
  PlainStore(const BlockTable& table, std::vector<uint32_t>* trace)
      : table_(table), trace_(trace) {}

  size_t bytes() const override { return 0; }
  void Read(std::span<const Index> indices, std::span<Word> blocks) override {
    auto out = blocks.begin();
    for (const Index index : indices) {
      if (trace_) trace_->push_back(index.raw());
      for (size_t word = 0; word < table_.words(); ++word) *out++ = table_.Plane(word)[index.raw()];
    }
  }

 private:
  const BlockTable& table_;
  std::vector<uint32_t>* trace_;
};

class LoneSqrtOram final : public SharedStore {
 public:
  explicit LoneSqrtOram(const BlockTable& table) : words_(table.words()), oram_(table) {
    oram_.Reshuffle();
  }

  size_t bytes() const override { return oram_.bytes(); }
  void Read(std::span<const Index> indices, std::span<Word> blocks) override {
    for (size_t first = 0, count = 0; first < indices.size(); first += count) {
      if (oram_.accesses_left() == 0) oram_.Reshuffle();
      count = std::min(indices.size() - first, oram_.accesses_left());
      oram_.Read(indices.subspan(first, count), blocks.subspan(first * words_));
    }
  }

 private:
  size_t words_;
  SqrtOram oram_;
};

class PathOram final : public SharedStore {
 public:
  explicit PathOram(const BlockTable& table)
      : depth_(std::bit_width(table.blocks() - 1) - 1),
        tree_((size_t{2} << depth_) * kBucketBlocks),
        leaves_(table.blocks()),
        stash_((depth_ + 1) * kBucketBlocks + kSpareBlocks) {
    Check(table.words() == 2 && sodium_init() >= 0);
    for (uint32_t i = 0; i < leaves_.size(); ++i) {
      leaves_[i] = randombytes_uniform(1U << depth_);
      for (unsigned level = depth_;; --level) {
        const std::span bucket = Bucket(leaves_[i], level);
        const auto free = std::ranges::find(bucket, 0, &Block::tag);
        if (free == bucket.end()) continue;
        *free = {i + 1, leaves_[i], table.Plane(0)[i], table.Plane(1)[i]};
        break;
      }
    }
  }

  size_t bytes() const override { return tree_.size() * sizeof(Block) + leaves_.size() * 4; }

  void Read(std::span<const Index> indices, std::span<Word> blocks) override {
    std::vector<uint32_t> random(indices.size());
    randombytes_buf(random.data(), random.size() * sizeof(uint32_t));
    for (size_t i = 0; i < indices.size(); ++i) {
      const Block found = Access(indices[i].raw(), random[i] >> (32 - depth_));
      blocks[2 * i] = found.first;
      blocks[2 * i + 1] = found.second;
    }
  }

 private:
  static constexpr size_t kBucketBlocks = 4;
  static constexpr size_t kSpareBlocks = 48;

  struct Block {
    uint64_t tag, leaf, first, second;  // The tag is zero, or one more than the index.
  };

  static void SwapIf(bool condition, Block& a, Block& b) {
    using Lanes = uint64_t __attribute__((vector_size(sizeof(Block))));
    const auto x = std::bit_cast<Lanes>(a);
    const auto y = std::bit_cast<Lanes>(b);
    const Lanes change = (x ^ y) & ct::Opaque(uint64_t{0} - condition);
    a = std::bit_cast<Block>(x ^ change);
    b = std::bit_cast<Block>(y ^ change);
  }

  std::span<Block> Bucket(uint32_t leaf, unsigned level) {
    const size_t node = (leaf | 1U << depth_) >> (depth_ - level);
    return std::span(tree_).subspan(node * kBucketBlocks, kBucketBlocks);
  }

  Block Access(uint32_t index, uint32_t new_leaf) {
    uint32_t leaf = 0;
    uint32_t* leaves = leaves_.data();
    const auto size = static_cast<uint32_t>(leaves_.size());
#pragma omp simd reduction(| : leaf)
    for (uint32_t i = 0; i < size; ++i) {
      const uint32_t is_it = 0U - (i == index);
      leaf |= leaves[i] & is_it;
      leaves[i] ^= (leaves[i] ^ new_leaf) & is_it;
    }
    // The path goes to the stash's start, which the last access left empty.
    for (unsigned level = 0; level <= depth_; ++level) {
      std::ranges::copy(Bucket(leaf, level), &stash_[level * kBucketBlocks]);
      std::ranges::fill(Bucket(leaf, level), Block{});
    }
    Block found{};
    for (Block& block : stash_) SwapIf(block.tag == index + 1, block, found);
    found.leaf = new_leaf;
    stash_.push_back(found);

    for (unsigned level = depth_ + 1; level-- > 0;) {
      for (Block& slot : Bucket(leaf, level)) {
        for (Block& block : stash_) {
          SwapIf((slot.tag == 0) & ((block.leaf ^ leaf) >> (depth_ - level) == 0), slot, block);
        }
      }
    }
    const std::span spare = std::span(stash_).subspan((depth_ + 1) * kBucketBlocks, kSpareBlocks);
    const auto keep = [&](Block& block) {
      for (Block& slot : spare) SwapIf(slot.tag == 0, slot, block);
      Check(block.tag == 0);
    };
    std::for_each_n(stash_.begin(), (depth_ + 1) * kBucketBlocks, keep);
    keep(stash_.back());
    stash_.pop_back();
    return found;
  }

  unsigned depth_;
  std::vector<Block> tree_;
  std::vector<uint32_t> leaves_;
  std::vector<Block> stash_;
};

}  // namespace

std::unique_ptr<BlockStore> NewPlainStore(const BlockTable& table, std::vector<uint32_t>* trace) {
  return std::make_unique<PlainStore>(table, trace);
}

std::unique_ptr<BlockStore> NewPathOram(const BlockTable& table) {
  return std::make_unique<PathOram>(table);
}

std::unique_ptr<BlockStore> NewLoneSqrtOram(const BlockTable& table) {
  return std::make_unique<LoneSqrtOram>(table);
}

}  // namespace sordino::oram
