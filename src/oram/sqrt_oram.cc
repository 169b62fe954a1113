#include "oram/sqrt_oram.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/result.h"
#include "oblivious/sort.h"

namespace sordino::oram {

size_t SqrtOram::EpochOf(size_t blocks) {
  return RoundUp(static_cast<size_t>(3 * std::sqrt(blocks)), 8);
}

SqrtOram::SqrtOram(const BlockTable& table)
    : table_(table),
      permutation_(table.blocks() + EpochOf(table.blocks())),
      stash_(EpochOf(table.blocks()), table.words()),
      slots_(permutation_.size() * table.words()) {}

void SqrtOram::Reshuffle() {
  const size_t size = permutation_.size();
  std::ranges::fill(slots_, 0);
  for (size_t word = 0; word < table_.words(); ++word) {
    std::ranges::copy(table_.Plane(word), &slots_[word * size]);
  }
  permutation_.Rekey();
  constexpr size_t kAtOnce = 1024;
  std::array<Index, kAtOnce> places;
  for (size_t first = 0; first < size; first += kAtOnce) {
    const size_t count = std::min(kAtOnce, size - first);
    for (size_t i = 0; i < count; ++i) places[i] = static_cast<uint32_t>(first + i);
    permutation_.Apply(std::span(places).first(count));
    for (size_t i = 0; i < count; ++i) slots_[first + i] |= Word(places[i]) << kFirstWordBits;
  }
  ct::SortByKey(std::span(slots_).first(size), std::span(slots_).subspan(size));
  stash_.Clear();
  trace_.clear();
  accesses_left_ = EpochOf(table_.blocks());
}

void SqrtOram::Read(std::span<const Index> indices, std::span<Word> blocks) {
  Check(indices.size() <= accesses_left_);
  accesses_left_ -= indices.size();
  const size_t first = stash_.size();
  const size_t words = table_.words();
  std::vector<Index> fetched(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    const Index dummy = static_cast<uint32_t>(table_.blocks() + first + i);
    fetched[i] = ct::Select(stash_.Add(indices[i]), dummy, indices[i]);
  }
  permutation_.Apply(fetched);
  // The permutation is secret, and no slot is read twice under it.
  for (const Index slot : fetched) trace_.push_back(Declassify(slot, Reveal::kOramSlot));
  for (size_t word = 0; word < words; ++word) {
    const Word* plane = &slots_[word * permutation_.size()];
    const uint64_t bits = word == 0 ? (uint64_t{1} << kFirstWordBits) - 1 : UINT64_MAX;
    for (size_t i = first; i < trace_.size(); ++i) stash_.At(i, word) = plane[trace_[i]] & bits;
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    stash_.Find(indices[i], blocks.subspan(i * words, words));
  }
}

void SqrtOram::Pad() {
  std::vector<Word> unused(accesses_left_ * table_.words());
  Read(std::vector<Index>(accesses_left_), unused);
}

}  // namespace sordino::oram
