#include "cache/prefix_cache.h"

#include <algorithm>
#include <utility>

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
  Trim(room);
}

void PrefixCache::SetDocumentPages(size_t pages) {
  if (std::exchange(document_pages_, pages) >= pages) return;
  for (Room& room : rooms_) Trim(room);
}

void PrefixCache::SetCharge(TenantId tenant, size_t pages) {
  Room& room = rooms_[static_cast<size_t>(tenant)];
  room.charge = pages;
  Trim(room);
}

void PrefixCache::Trim(Room& room) const {
  while (!room.entries.empty() && room.entries.size() + room.charge > RoomPages()) {
    room.by_name.erase(room.entries.back().name);
    room.entries.pop_back();
  }
}

}  // namespace sordino
