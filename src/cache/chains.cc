#include "cache/chains.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/result.h"

namespace sordino {

Chains::Link::~Link() {
  owner.links_.erase(name);
  if (!is_encoded()) owner.queue_.erase(queued);
  // One by one, since a long chain would overflow the stack.
  while (before.use_count() == 1) before = Hold(std::move(before->before));
}

std::vector<const Chains::Link*> Chains::Link::Chain() const {
  std::vector<const Link*> chain;
  for (const Link* link = this; link; link = link->before.get()) chain.push_back(link);
  std::ranges::reverse(chain);
  return chain;
}

std::vector<PageId> Chains::Link::AllPages() const {
  std::vector<PageId> all;
  for (const Link* link : Chain()) std::ranges::copy(link->pages.pages(), std::back_inserter(all));
  return all;
}

Chains::Hold Chains::Find(const Fingerprint& name) const {
  const auto found = links_.find(name);
  return found == links_.end() ? nullptr : found->second.lock();
}

Chains::Hold Chains::Add(const Fingerprint& name, Hold before, std::span<const Token> unit,
                         RopeRange range) {
  const size_t first = before ? before->end_position() : 0;
  std::vector<Token> tokens;
  if (!before) tokens = room_.preamble;
  tokens.insert(tokens.end(), unit.begin(), unit.end());
  Hold link(new Link{*this, name, std::move(before), range, first, std::move(tokens),
                     PageLease(pool_, Holder::kSegment)});
  link->pages.Cover(RoundUp(link->end_position(), kPageTokens) - RoundUp(first, kPageTokens));
  link->queued = queue_.insert(queue_.end(), link.get());
  links_[name] = link;
  return link;
}

Chains::Chunk Chains::NextChunk(size_t max_rows) const {
  Chunk chunk;
  Batch& batch = chunk.batch;
  const Link* last = nullptr;
  for (const Link* link : queue_) {
    if (batch.tokens.size() == max_rows || (last && link->before.get() != last)) break;
    const size_t rows =
        std::min(max_rows - batch.tokens.size(), link->tokens.size() - link->leans.size());
    for (size_t i = link->leans.size(); i < link->leans.size() + rows; ++i) {
      batch.tokens.push_back(link->tokens[i]);
      batch.positions.push_back(link->first_position + i);
    }
    chunk.rows.emplace_back(links_.at(link->name), rows);
    last = link;
  }
  Check(last != nullptr);
  chunk.pages = last->AllPages();
  batch.sequences.push_back({chunk.pages, batch.tokens.size(), last->rope_range});
  std::vector<Token> keys;
  for (const Link* link : last->Chain()) std::ranges::copy(link->tokens, std::back_inserter(keys));
  chunk.map = room_.NewMap(batch.positions.back() + 1, keys);
  return chunk;
}

void Chains::Finish(const Chunk& chunk) {
  size_t row = 0;
  for (const auto& [weak_link, rows] : chunk.rows) {
    const Hold link = weak_link.lock();
    if (!link) return;
    for (size_t i = 0; i < rows; ++i) link->leans.push_back(LeanOf(chunk.map.Row(row++)));
    if (link->is_encoded()) queue_.erase(link->queued);
  }
}

}  // namespace sordino
