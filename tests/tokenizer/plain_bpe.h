// Random vocabularies, and the merge loop that the encoder must agree with.
#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tokenizer/definition.h"

namespace sordino::tokenizer {

// Ids under 256 are the bytes. Merges join tokens of `alphabet`, and several may give one token.
inline BpeModel RandomModel(std::mt19937& random, std::string_view alphabet, size_t tries,
                            size_t max_bytes) {
  BpeModel model;
  for (int byte = 0; byte < 256; ++byte) model.spellings.push_back({static_cast<char>(byte)});
  std::vector<uint32_t> usable;
  for (const char byte : alphabet) usable.push_back(static_cast<uint8_t>(byte));
  std::map<std::string, uint32_t> ids;
  std::set<std::pair<uint32_t, uint32_t>> pairs;
  const auto pick = [&] { return usable[random() % (1 + random() % usable.size())]; };
  for (size_t i = 0; i < tries; ++i) {
    const uint32_t left = pick();
    const uint32_t right = pick();
    const std::string bytes = model.spellings[left] + model.spellings[right];
    if (bytes.size() > max_bytes || !pairs.emplace(left, right).second) continue;
    const auto [entry, is_new] = ids.try_emplace(bytes, model.spellings.size());
    if (is_new) {
      model.spellings.push_back(bytes);
      usable.push_back(entry->second);
    }
    model.merges.push_back({left, right, entry->second});
  }
  return model;
}

// Of whole tokens, so that long ones form.
inline std::string RandomText(std::mt19937& random, const BpeModel& model, size_t bytes) {
  std::string text;
  while (text.size() < bytes && !model.merges.empty()) {
    const BpeModel::Merge& merge = model.merges[random() % model.merges.size()];
    text += model.spellings[random() % 2 ? merge.result : merge.left];
  }
  return text;
}

// Merges the leftmost pair of the lowest rank, until there is none.
class PlainBpe {
 public:
  explicit PlainBpe(const BpeModel& model) : model_(model) {
    for (const auto& merge : model.merges)
      ranks_.emplace(std::pair(merge.left, merge.right), ranks_.size());
  }

  std::vector<uint32_t> Encode(std::string_view piece) const {
    std::vector<uint32_t> ids;
    for (const char byte : piece) ids.push_back(static_cast<uint8_t>(byte));
    std::vector<size_t> ranks(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) ranks[i] = Rank(ids, i);
    while (!ids.empty()) {
      const auto i = std::ranges::min_element(ranks) - ranks.begin();
      if (ranks[i] == SIZE_MAX) break;
      ids[i] = model_.merges[ranks[i]].result;
      ids.erase(ids.begin() + i + 1);
      ranks.erase(ranks.begin() + i + 1);
      ranks[i] = Rank(ids, i);
      if (i > 0) ranks[i - 1] = Rank(ids, i - 1);
    }
    return ids;
  }

 private:
  size_t Rank(const std::vector<uint32_t>& ids, size_t i) const {
    const auto found = i + 1 < ids.size() ? ranks_.find({ids[i], ids[i + 1]}) : ranks_.end();
    return found == ranks_.end() ? SIZE_MAX : found->second;
  }

  const BpeModel& model_;
  std::map<std::pair<uint32_t, uint32_t>, size_t> ranks_;
};

}  // namespace sordino::tokenizer
