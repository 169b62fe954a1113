// The part of the cache that tenants' own traffic fills (CachePrune's segment pool).
#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <optional>
#include <vector>

#include "cache/chains.h"
#include "cache/prefix_cache.h"
#include "cache/sightings.h"
#include "cache/units.h"

namespace sordino {

struct SharingRules {
  size_t quorum = 2;
  std::chrono::steady_clock::duration lifetime = std::chrono::hours(1);  // From a sending.
  size_t least_match_tokens = kMinUnitTokens;
};

struct Sender {
  TenantId tenant;
  PartyId party;
  SecretView salt;
  RopeRange rope_range;
  std::optional<std::chrono::seconds> max_age = {};  // Shortens its sendings' lifetime.
};

// Whole units of a passage, from a segment's start.
struct PassageMatch {
  size_t first_token;  // In the passage.
  size_t end_token;
  std::vector<PageId> pages;  // Valid until the next call that is not const.
  size_t first_position;      // Of the first token in those pages.
  std::vector<UnitLeans> units;
};

// Every passage that a tenant sends is charged to its room in full, whether that stores anything or
// not, and only its own later sendings can push it out. So memory tells no tenant what another
// sent. Its arguments must outlive it. Not thread-safe.
//
// Reveals: which units, and which pairs of neighbours, equal ones that were sent before.
class SegmentPool {
 public:
  using Time = std::chrono::steady_clock::time_point;

  SegmentPool(SharingRules rules, PagePool& pool, PrefixCache& rooms, size_t tenants,
              const CleanRoom& room);

  void SetRules(SharingRules rules);
  void AddTenant() { sendings_.emplace_back(); }
  // Drops its sendings, and the segments that this leaves without a quorum.
  void Forget(TenantId tenant);

  // From left to right. It refreshes nothing.
  std::vector<PassageMatch> Find(const Sender& receiver, const Passage& passage) const;

  // Records a sending, and queues for encoding what it has made reusable.
  void Record(const Sender& sender, const Passage& passage, Time now);

  // Forgets the sendings that have expired, and those that no longer fit their rooms.
  void Trim(Time now);
  // No sending expires before this.
  Time NextExpiry(Time now) const;

  Chains& chains() { return chains_; }
  const Chains& chains() const { return chains_; }

 private:
  // Of a passage's units, and of each one with the one before it.
  struct Names {
    std::vector<Fingerprint> units;
    std::vector<Fingerprint> pairs;
    RopeRange rope_range;
  };
  struct Sending {
    Names names;
    Audience audience;
    PartyId party;
    Time expiry;
    size_t charged_pages;
    std::vector<Chains::Hold> holds = {};  // They take at most the pages that are charged.
  };
  struct Run {
    Chains::Hold last;
    size_t units = 0;
  };

  Names NamesOf(const Sender& sender, const Passage& passage, size_t units) const;
  // The name of unit i's link. `before` is null at a chain's start.
  Fingerprint LinkName(const Chains::Hold& before, const Names& names, size_t i,
                       Audience audience) const;
  // The longest chain from unit `first` on that `receiver` may reuse.
  Run LongestRun(const Names& names, size_t first, Audience audience, PartyId receiver,
                 bool must_be_encoded) const;

  void Admit(const Passage& passage, const std::vector<bool>& breaks, Sending& sending);
  void Sight(const Sending& sending, decltype(&Sightings::Add) change);
  void Drop(TenantId tenant, std::list<Sending>::iterator sending);

  SharingRules rules_;
  PrefixCache& rooms_;
  Fingerprinter fingerprinter_;
  Sightings sightings_;
  Chains chains_;
  std::deque<std::list<Sending>> sendings_;  // By tenant, oldest first.
};

}  // namespace sordino
