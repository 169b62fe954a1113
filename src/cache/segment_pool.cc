#include "cache/segment_pool.h"

#include <algorithm>
#include <ranges>

#include "base/numbers.h"

namespace sordino {
namespace {

// It has sent nothing, so every sighting counts for it.
constexpr PartyId kStranger{UINT64_MAX};

// Keeps the kinds of fingerprint apart.
enum Domain : uint64_t { kOffered = UINT64_MAX, kChainStart = UINT64_MAX - 1 };

std::array<Secret<uint64_t>, 2> AsContent(const Fingerprint& name) { return {name[0], name[1]}; }

}  // namespace

SegmentPool::SegmentPool(SharingRules rules, PagePool& pool, PrefixCache& rooms, size_t tenants,
                         const CleanRoom& room)
    : rules_(rules),
      rooms_(rooms),
      sightings_(rules.quorum),
      chains_(pool, room),
      sendings_(tenants) {}

SegmentPool::Names SegmentPool::NamesOf(const Sender& sender, const Passage& passage,
                                        size_t units) const {
  const Fingerprint root =
      passage.audience == Audience::kOwn
          ? fingerprinter_.Extend({static_cast<uint64_t>(sender.tenant), 0}, sender.salt)
          : Fingerprint{kOffered, 0};
  Names names{{}, {{}}, sender.rope_range};
  for (size_t i = 0; i < units; ++i) {
    names.units.push_back(fingerprinter_.Extend(root, passage.Unit(i)));
    if (i > 0) names.pairs.push_back(fingerprinter_.Extend(names.units[i - 1], passage.Unit(i)));
  }
  return names;
}

Fingerprint SegmentPool::LinkName(const Chains::Hold& before, const Names& names, size_t i,
                                  Audience audience) const {
  // Each audience has chains of its own. Otherwise a tenant could mark a guess public, and see
  // from how it is chained whether one other party had sent it.
  const Fingerprint start = {
      kChainStart, static_cast<uint64_t>(audience) << 8U | static_cast<uint64_t>(names.rope_range)};
  return fingerprinter_.Extend<uint64_t>(before ? before->name : start, AsContent(names.units[i]));
}

SegmentPool::Run SegmentPool::LongestRun(const Names& names, size_t first, Audience audience,
                                         PartyId receiver, bool must_be_encoded) const {
  Run run;
  for (size_t i = first; i < names.units.size(); ++i, ++run.units) {
    if (!sightings_.Allow(run.last ? names.pairs[i] : names.units[i], audience, receiver)) break;
    Chains::Hold link = chains_.Find(LinkName(run.last, names, i, audience));
    if (!link || (must_be_encoded && !link->is_encoded())) break;
    run.last = std::move(link);
  }
  if (audience != Audience::kDetected) return run;
  Run marked = LongestRun(names, first, Audience::kPublic, receiver, must_be_encoded);
  return marked.units > run.units ? marked : run;
}

std::vector<PassageMatch> SegmentPool::Find(const Sender& receiver, const Passage& passage) const {
  const Names names = NamesOf(receiver, passage, passage.units());
  // A part that is marked public is offered, and so may also reuse what has a quorum.
  const Audience audience =
      passage.audience == Audience::kOwn ? Audience::kOwn : Audience::kDetected;
  std::vector<PassageMatch> matches;
  for (size_t unit = 0; unit < passage.units();) {
    const Run run = LongestRun(names, unit, audience, receiver.party, true);
    if (passage.borders[unit + run.units] - passage.borders[unit] >= rules_.least_match_tokens) {
      matches.push_back({passage.borders[unit],
                         passage.borders[unit + run.units],
                         run.last->AllPages(),
                         chains_.preamble_tokens(),
                         {}});
      for (const Chains::Link* link : run.last->Chain()) {
        const size_t preamble = link->before ? 0 : chains_.preamble_tokens();
        matches.back().units.push_back(UnitLeans::Of(std::span(link->leans).subspan(preamble)));
      }
    }
    unit += std::max<size_t>(run.units, 1);
  }
  return matches;
}

void SegmentPool::Record(const Sender& sender, const Passage& passage, Time now) {
  // Room for the passage as one chain, and for the preambles of a few more.
  const auto charge = [&](size_t units) {
    const size_t tokens = passage.borders[units] - passage.borders[0];
    return DivideUp(chains_.preamble_tokens() + tokens + tokens / 4, kPageTokens);
  };
  size_t units = passage.units();
  while (units > 0 && charge(units) > rooms_.max_charge()) --units;
  if (units == 0) return;
  Sending sending{NamesOf(sender, passage, units), passage.audience, sender.party,
                  now + std::min<Time::duration>(rules_.lifetime,
                                                 sender.max_age.value_or(std::chrono::years(100))),
                  charge(units)};

  // Where known text has a new neighbour, so that it gets a segment that others can start at.
  std::vector<bool> breaks(units);
  for (size_t i = 1; i < units; ++i) {
    const auto is_known = [&](const Fingerprint& name) {
      return sightings_.Allow(name, passage.audience, kStranger);
    };
    breaks[i] = !is_known(sending.names.pairs[i]) &&
                (is_known(sending.names.units[i]) || is_known(sending.names.units[i - 1]));
  }

  std::list<Sending>& own = sendings_[static_cast<size_t>(sender.tenant)];
  const auto same = std::ranges::find_if(own, [&](const Sending& earlier) {
    return earlier.audience == sending.audience && earlier.names.units == sending.names.units &&
           earlier.names.rope_range == sender.rope_range;
  });
  if (same != own.end()) {
    same->expiry = sending.expiry;
    own.splice(own.end(), own, same);
  } else {
    while (rooms_.charge(sender.tenant) + sending.charged_pages > rooms_.max_charge()) {
      Drop(sender.tenant, own.begin());
    }
    rooms_.SetCharge(sender.tenant, rooms_.charge(sender.tenant) + sending.charged_pages);
    Sight(own.emplace_back(std::move(sending)), &Sightings::Add);
  }
  Admit(passage, breaks, own.back());
}

void SegmentPool::Admit(const Passage& passage, const std::vector<bool>& breaks, Sending& sending) {
  const Names& names = sending.names;
  const Audience audience = sending.audience;
  std::vector<Chains::Hold> holds;
  std::vector<std::pair<size_t, size_t>> missing;
  size_t free_pages = sending.charged_pages;
  const auto pages_of = [&](size_t first, size_t end) {
    return DivideUp(chains_.preamble_tokens() + passage.borders[end] - passage.borders[first],
                    kPageTokens);
  };
  for (size_t first = 0, end = 0; first < names.units.size(); first = std::max(end, first + 1)) {
    Run run = LongestRun(names, first, audience, kStranger, false);
    end = first + run.units;
    if (!run.last && sightings_.Allow(names.units[first], audience, kStranger)) {
      do {
        ++end;
      } while (end < names.units.size() && !breaks[end] &&
               sightings_.Allow(names.pairs[end], audience, kStranger) &&
               !chains_.Find(LinkName(nullptr, names, end, audience)));
    }
    if (end == first || pages_of(first, end) > free_pages) continue;
    free_pages -= pages_of(first, end);
    if (run.last) {
      holds.push_back(std::move(run.last));
    } else {
      missing.emplace_back(first, end);
    }
  }
  // What it held before goes first, to make room.
  sending.holds = std::move(holds);
  for (const auto& [first, end] : missing) {
    if (chains_.Find(LinkName(nullptr, names, first, audience))) continue;  // It repeats itself.
    Chains::Hold& last = sending.holds.emplace_back();
    for (size_t i = first; i < end; ++i) {
      last =
          chains_.Add(LinkName(last, names, i, audience), last, passage.Unit(i), names.rope_range);
      last->sighting = i == first ? names.units[i] : names.pairs[i];
      last->audience = audience;
    }
  }
}

void SegmentPool::SetRules(SharingRules rules) {
  rules_ = rules;
  sightings_.set_quorum(rules.quorum);
}

void SegmentPool::Forget(TenantId tenant) {
  std::list<Sending>& own = sendings_[static_cast<size_t>(tenant)];
  while (!own.empty()) Drop(tenant, own.begin());
  for (Sending& sending : sendings_ | std::views::join) {
    for (Chains::Hold& hold : sending.holds) {
      for (Chains::Hold link = hold; link; link = link->before) {
        if (!sightings_.Allow(link->sighting, link->audience, kStranger)) hold = link->before;
      }
    }
  }
}

void SegmentPool::Trim(Time now) {
  for (uint32_t index = 0; index < sendings_.size(); ++index) {
    const TenantId tenant{index};
    std::list<Sending>& own = sendings_[index];
    while (!own.empty() &&
           (own.front().expiry <= now || rooms_.charge(tenant) > rooms_.max_charge())) {
      Drop(tenant, own.begin());
    }
  }
}

SegmentPool::Time SegmentPool::NextExpiry(Time now) const {
  Time next = now + rules_.lifetime;
  for (const std::list<Sending>& own : sendings_) {
    if (!own.empty()) next = std::min(next, own.front().expiry);
  }
  return next;
}

void SegmentPool::Sight(const Sending& sending, decltype(&Sightings::Add) change) {
  for (size_t i = 0; i < sending.names.units.size(); ++i) {
    (sightings_.*change)(sending.names.units[i], sending.audience, sending.party);
    if (i > 0) (sightings_.*change)(sending.names.pairs[i], sending.audience, sending.party);
  }
}

void SegmentPool::Drop(TenantId tenant, std::list<Sending>::iterator sending) {
  Sight(*sending, &Sightings::Remove);
  rooms_.SetCharge(tenant, rooms_.charge(tenant) - sending->charged_pages);
  sendings_[static_cast<size_t>(tenant)].erase(sending);
}

}  // namespace sordino
