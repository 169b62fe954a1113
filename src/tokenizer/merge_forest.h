// Turns a list of merges into a test that needs no merging: whether a token is the last one of a
// text depends only on the last token of a shorter prefix.
//
// Each token forms by just one merge (left, right). In the forest where a token's parent is its
// right part, numbered in preorder, the tokens that may end just before `right` are an interval.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tokenizer/definition.h"

namespace sordino::tokenizer {

struct ForestNode {
  uint32_t id;
  size_t right_bytes;  // The length of its right part. Zero if merging starts from it.
  // The nodes that may end just before the right part. None, if only ignore_merges reaches it.
  uint32_t first_accepted, accepted_end;

  bool only_whole() const { return first_accepted == accepted_end; }
};

// The tokens that a text can give, in preorder.
std::vector<ForestNode> BuildForest(const BpeModel& model);

}  // namespace sordino::tokenizer
