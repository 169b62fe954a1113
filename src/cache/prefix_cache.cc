#include "cache/prefix_cache.h"

#include <algorithm>

namespace sordino {

std::optional<PageId> PrefixCache::Find(TenantId tenant, const Fingerprint& name) const {
  const Room& room = rooms_[static_cast<size_t>(tenant)];
  const auto found = room.by_name.find(name);
  if (found == room.by_name.end()) return std::nullopt;
  return found->second->page.pages().front();
}

void PrefixCache::Store(TenantId tenant, std::span<const Fingerprint> names,
                        std::span<const PageId> pages) {
  Room& room = rooms_[static_cast<size_t>(tenant)];
  // Last page first: a page is of no use once the one before it is gone.
  for (size_t i = std::min(names.size(), RoomPages()); i-- > 0;) {
    const auto [slot, is_new] = room.by_name.try_emplace(names[i]);
    if (is_new) {
      room.entries.push_front({names[i], PageLease(pool_, Holder::kPrefix)});
      room.entries.front().page.Share(pages[i]);
      slot->second = room.entries.begin();
    } else {
      room.entries.splice(room.entries.begin(), room.entries, slot->second);
    }
  }
  room.Trim(RoomPages());
}

void PrefixCache::MakeWay(size_t document_pages) {
  for (Room& room : rooms_) room.Trim(RoomPages(document_pages));
}

size_t PrefixCache::RoomPages(size_t more_document_pages) const {
  return (pages_ - pool_.held(Holder::kDocument) - more_document_pages) / rooms_.size();
}

void PrefixCache::Room::Trim(size_t pages) {
  while (entries.size() > pages) {
    by_name.erase(entries.back().name);
    entries.pop_back();
  }
}

}  // namespace sordino
