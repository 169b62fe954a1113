// Who has sent what, by fingerprint alone: text that is sent once costs no KV and no compute.
#pragma once

#include <map>
#include <unordered_map>

#include "cache/fingerprint.h"
#include "cache/passage.h"
#include "cache/tenant.h"

namespace sordino {

// Not thread-safe.
class Sightings {
 public:
  explicit Sightings(size_t quorum) : quorum_(quorum) {}

  void set_quorum(size_t quorum) { quorum_ = quorum; }

  // Each Add is undone by one Remove of the same arguments.
  void Add(const Fingerprint& name, Audience audience, PartyId party);
  void Remove(const Fingerprint& name, Audience audience, PartyId party);

  // Whether sightings for `audience` let `receiver` reuse it. Its own never count toward a quorum.
  bool Allow(const Fingerprint& name, Audience audience, PartyId receiver) const;

 private:
  struct Senders {
    size_t at_once = 0;                 // Sightings that need no quorum.
    std::map<PartyId, size_t> parties;  // And the others.
  };

  size_t quorum_;
  std::unordered_map<Fingerprint, Senders, FingerprintHash> senders_;
};

}  // namespace sordino
