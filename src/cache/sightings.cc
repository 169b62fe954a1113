#include "cache/sightings.h"

namespace sordino {

void Sightings::Add(const Fingerprint& name, Audience audience, PartyId party) {
  Senders& senders = senders_[name];
  ++(audience == Audience::kDetected ? senders.parties[party] : senders.at_once);
}

void Sightings::Remove(const Fingerprint& name, Audience audience, PartyId party) {
  Senders& senders = senders_.at(name);
  if (audience != Audience::kDetected) {
    --senders.at_once;
  } else if (--senders.parties.at(party) == 0) {
    senders.parties.erase(party);
  }
  if (senders.at_once == 0 && senders.parties.empty()) senders_.erase(name);
}

bool Sightings::Allow(const Fingerprint& name, Audience audience, PartyId receiver) const {
  const auto found = senders_.find(name);
  if (found == senders_.end()) return false;
  const auto& [at_once, parties] = found->second;
  if (audience != Audience::kDetected) return at_once > 0;
  return parties.size() - parties.count(receiver) >= quorum_;
}

}  // namespace sordino
