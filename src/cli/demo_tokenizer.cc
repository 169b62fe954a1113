#include "cli/demo_tokenizer.h"

#include <algorithm>

namespace sordino {

OrdinaryTokenizer::OrdinaryTokenizer(const tokenizer::BpeModel& model) {
  for (uint32_t id = 0; id < model.spellings.size(); ++id) entries_[model.spellings[id]].id = id;
  for (size_t rank = model.merges.size(); rank-- > 0;) {
    entries_[model.spellings[model.merges[rank].result]].rank = rank;
  }
}

std::vector<uint32_t> OrdinaryTokenizer::Encode(std::string_view text) const {
  std::vector<uint32_t> ids;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' ', 1));
    for (const std::string& part : Merge(word)) {
      const auto found = entries_.find(part);
      if (found != entries_.end()) ids.push_back(found->second.id);
    }
    text.remove_prefix(word.size());
  }
  return ids;
}

std::unordered_map<uint64_t, std::string_view> OrdinaryTokenizer::Layout() const {
  std::unordered_map<uint64_t, std::string_view> layout;
  for (const auto& [bytes, entry] : entries_) layout[reinterpret_cast<uint64_t>(&entry.id)] = bytes;
  return layout;
}

std::vector<std::string> OrdinaryTokenizer::Merge(std::string_view word) const {
  std::vector<std::string> parts;
  for (const char byte : word) parts.emplace_back(1, byte);
  while (true) {
    std::vector<size_t> ranks(parts.size(), kNever);
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const auto found = entries_.find(parts[i] + parts[i + 1]);
      if (found != entries_.end()) ranks[i] = found->second.rank;
    }
    const auto best = std::ranges::min_element(ranks) - ranks.begin();
    if (ranks[best] == kNever) return parts;
    parts[best] += parts[best + 1];
    parts.erase(parts.begin() + best + 1);
  }
}

}  // namespace sordino
