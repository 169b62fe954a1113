// The private tier: pages that a tenant's earlier requests computed.
#pragma once

#include <list>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/fingerprint.h"
#include "cache/page_pool.h"
#include "cache/tenant.h"

namespace sordino {

// Each tenant has a room of the same size, which only its own requests read, fill or empty.
// Not thread-safe.
class PrefixCache {
 public:
  // The rooms share `pages` with the pool's documents.
  PrefixCache(PagePool& pool, size_t pages, size_t tenants)
      : pool_(pool), pages_(pages), rooms_(tenants) {}

  // The page stays valid until the next call that is not const.
  std::optional<PageId> Find(TenantId tenant, const Fingerprint& name) const;

  // Keeps a sequence's first pages, which must be computed, as the room's newest. The ends of the
  // oldest sequences make way.
  void Store(TenantId tenant, std::span<const Fingerprint> names, std::span<const PageId> pages);

  // Shrinks the rooms so that documents can take this many more pages.
  void MakeWay(size_t document_pages);

 private:
  struct Entry {
    Fingerprint name;
    PageLease page;
  };
  struct Room {
    std::list<Entry> entries;  // Newest first.
    std::unordered_map<Fingerprint, std::list<Entry>::iterator, FingerprintHash> by_name;

    void Trim(size_t pages);
  };

  size_t RoomPages(size_t more_document_pages = 0) const;

  PagePool& pool_;
  size_t pages_;
  std::vector<Room> rooms_;
};

}  // namespace sordino
