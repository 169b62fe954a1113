#include "tokenizer/merge_forest.h"

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

#include "tokenizer/flat_map.h"

namespace sordino::tokenizer {
namespace {

// Ranks count from one here, so that zero comes before every merge.
constexpr uint32_t kNever = kAbsent;

// Plain BPE, for the public text of the vocabulary itself.
class PlainMerger {
 public:
  explicit PlainMerger(const BpeModel& model)
      : model_(model), ranks_(model.merges.size()), symbols_(model.spellings.size()) {
    uint32_t rank = 0;
    for (const auto& [left, right, result] : model.merges) {
      ++rank;
      if (!model.spellings[result].empty()) ranks_.Set(Pair(left, right), rank);
    }
    for (uint32_t id = 0; id < model.spellings.size(); ++id) {
      if (IsSymbol(model.spellings[id])) symbols_.Set(model.spellings[id], id);
    }
  }

  bool IsSymbol(std::string_view bytes) const {
    return !bytes.empty() && bytes.size() <= SymbolBytes(bytes.front());
  }

  // The rank of the merge that leaves one token of `bytes`, or kNever.
  uint32_t LastMerge(std::string_view bytes) {
    parts_.clear();
    for (size_t i = 0; i < bytes.size(); i += SymbolBytes(bytes[i])) {
      const uint32_t symbol = symbols_.Find(bytes.substr(i, SymbolBytes(bytes[i])));
      if (symbol == kAbsent) return kNever;
      parts_.push_back({symbol, kNever});
    }
    for (size_t i = 0; i + 1 < parts_.size(); ++i) Rank(i);
    uint32_t rank = kNever;
    while (parts_.size() > 1) {
      const auto first = std::ranges::min_element(parts_, {}, &Part::rank_with_next);
      rank = first->rank_with_next;
      if (rank == kNever) break;
      const size_t i = first - parts_.begin();
      parts_.erase(first);
      parts_[i] = {model_.merges[rank - 1].result, kNever};
      if (i > 0) Rank(i - 1);
      if (i + 1 < parts_.size()) Rank(i);
    }
    return rank;
  }

 private:
  struct Part {
    uint32_t id, rank_with_next;
  };

  static uint64_t Pair(uint32_t left, uint32_t right) { return uint64_t{left} << 32 | right; }

  size_t SymbolBytes(char first) const {
    if (!model_.starts_from_characters) return 1;
    return std::max(1, std::countl_one(static_cast<uint8_t>(first)));
  }

  void Rank(size_t i) {
    parts_[i].rank_with_next = ranks_.Find(Pair(parts_[i].id, parts_[i + 1].id));
  }

  const BpeModel& model_;
  FlatMap<uint64_t> ranks_;
  FlatMap<std::string_view> symbols_;
  std::vector<Part> parts_;
};

// When a token forms: the highest rank that it needs, then the rank of its own merge. They differ
// where a list has a merge before those that make its parts.
struct Firing {
  uint32_t latest = kNever;
  uint32_t rank = kNever;
  auto operator<=>(const Firing&) const = default;
};

struct Tree {
  Firing fires;
  std::vector<uint32_t> children;  // Last to fire first.
  uint32_t number = 0;
  uint32_t end = 0;  // Of its subtree's numbers.
};

std::vector<Tree> GrowTrees(const BpeModel& model) {
  std::vector<Tree> trees(model.spellings.size());
  std::vector<std::pair<size_t, uint32_t>> shortest_first;
  shortest_first.reserve(trees.size());
  for (uint32_t i = 0; i < trees.size(); ++i) {
    shortest_first.emplace_back(model.spellings[i].size(), i);
  }
  std::ranges::sort(shortest_first);

  PlainMerger merger(model);
  for (const auto& [length, i] : shortest_first) {
    const std::string& bytes = model.spellings[i];
    if (merger.IsSymbol(bytes)) {
      trees[i].fires = {0, 0};
    } else if (const uint32_t rank = merger.LastMerge(bytes); rank != kNever) {
      const auto [left, right, result] = model.merges[rank - 1];
      trees[i].fires = {std::max({rank, trees[left].fires.latest, trees[right].fires.latest}),
                        rank};
      trees[right].children.push_back(i);
    }
  }
  for (Tree& tree : trees) {
    std::ranges::sort(tree.children, std::greater(), [&](uint32_t i) { return trees[i].fires; });
  }
  return trees;
}

void Number(uint32_t root, std::vector<Tree>& trees, std::vector<uint32_t>& preorder) {
  trees[root].number = static_cast<uint32_t>(preorder.size());
  preorder.push_back(root);
  for (const uint32_t child : trees[root].children) Number(child, trees, preorder);
  trees[root].end = static_cast<uint32_t>(preorder.size());
}

// In x.left.right, the token forms exactly when it fires before any merge across x|left. Those
// merges are the children of `left`, so the interval ends at the first that comes too soon.
uint32_t AcceptedEnd(const std::vector<Tree>& trees, const BpeModel::Merge& merge, Firing fires) {
  const Tree& left = trees[merge.left];
  const bool left_is_last =
      left.fires.latest > std::max(trees[merge.right].fires.latest, fires.rank);
  const Firing deadline = left_is_last ? fires : Firing{fires.latest, kNever};
  const auto rival = std::ranges::partition_point(
      left.children, [&](uint32_t child) { return trees[child].fires > deadline; });
  return rival == left.children.end() ? left.end : trees[*rival].number;
}

}  // namespace

std::vector<ForestNode> BuildForest(const BpeModel& model) {
  std::vector<Tree> trees = GrowTrees(model);
  std::vector<uint32_t> preorder;
  for (uint32_t i = 0; i < trees.size(); ++i) {
    const uint32_t rank = trees[i].fires.rank;
    const bool only_whole = rank == kNever && model.ignore_merges && !model.spellings[i].empty();
    if (rank == 0 || only_whole) Number(i, trees, preorder);
  }

  std::vector<ForestNode> nodes;
  nodes.reserve(preorder.size());
  for (const uint32_t i : preorder) {
    const Firing fires = trees[i].fires;
    if (fires.rank == 0) {
      nodes.push_back({i, 0, 0, static_cast<uint32_t>(preorder.size())});
    } else if (fires.rank == kNever) {
      nodes.push_back({i, 0, 1, 1});
    } else {
      const BpeModel::Merge& merge = model.merges[fires.rank - 1];
      nodes.push_back({i, model.spellings[merge.right].size(), trees[merge.left].number,
                       AcceptedEnd(trees, merge, fires)});
    }
  }
  return nodes;
}

}  // namespace sordino::tokenizer
