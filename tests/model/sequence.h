// Drives a decoder by hand.
#pragma once

#include <algorithm>
#include <vector>

#include "base/numbers.h"
#include "model/decoder.h"
#include "support/reveal.h"

namespace sordino {

struct TestSequence {
  // Its pages run from `first_page` on, backwards, so that no kernel can count on their order.
  TestSequence(std::vector<Token> all, size_t first_page) : tokens(std::move(all)) {
    for (size_t i = DivideUp(tokens.size(), kPageTokens); i-- > 0;) {
      pages.push_back(static_cast<PageId>(first_page + i));
    }
  }

  // Adds positions [first, end), of which the last is an output.
  void AddTo(Batch& batch, size_t first, size_t end) const {
    batch.sequences.push_back({pages, end - first});
    for (size_t position = first; position < end; ++position) {
      batch.tokens.push_back(tokens[position]);
      batch.positions.push_back(position);
    }
    batch.outputs.push_back(batch.tokens.size() - 1);
  }

  // Computes positions [first, end), `step` at a time, and returns the last one's logits.
  std::vector<float> Run(Decoder& decoder, size_t first, size_t end,
                         size_t step = kMaxBatchRows) const {
    for (; first < end; first += step) {
      Batch batch;
      AddTo(batch, first, std::min(end, first + step));
      decoder.Forward(batch);
    }
    return PeekAll(decoder.ReadLogits(1));
  }

  std::vector<Token> tokens;
  std::vector<PageId> pages;
};

}  // namespace sordino
