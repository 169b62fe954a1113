#include "engine/placer.h"

#include <algorithm>
#include <cmath>

namespace sordino {
namespace {

// How many of a match's first tokens are computed again. They lean hardest on what came before,
// which in the clean room was the preamble.
size_t RecomputedTokens(size_t matched, std::optional<double> share) {
  if (share) return static_cast<size_t>(std::ceil(*share * static_cast<double>(matched)));
  return std::clamp<size_t>(matched / 8, kWindowTokens / 2, kWindowTokens);
}

}  // namespace

Placement Placer::Place(const Sequence& sequence) {
  const Request& request = sequence.request;
  const size_t length = sequence.tokens.size();
  Placement kv{PageLease(pool_, Holder::kRequest), decoder_.config().RangeOf(length)};
  kv.epoch = library_.epoch(request.tenant);
  if (request.cache_mode != CacheMode::kOff) ReusePrefix(sequence, kv);

  const size_t prefix = kv.names.size() * kPageTokens;
  kv.sources.resize(prefix, Source::kPrefix);
  kv.sources.resize(length, Source::kComputed);
  kv.lease.Cover(length);
  if (request.cache_mode == CacheMode::kAuto && prefix < sequence.prompt_tokens) {
    Splice(sequence, prefix, kv);
  }
  for (size_t position = prefix; position < length; ++position) {
    if (kv.sources[position] != Source::kShared) kv.pending.push_back(position);
  }
  return kv;
}

void Placer::ReusePrefix(const Sequence& sequence, Placement& kv) const {
  const Request& request = sequence.request;
  const Fingerprint root = {static_cast<uint64_t>(request.tenant),
                            static_cast<uint64_t>(kv.rope_range)};
  kv.chain = fingerprinter_.Extend(root, SecretView(request.cache_salt));
  for (size_t first = 0; first + kPageTokens < sequence.tokens.size(); first += kPageTokens) {
    const Fingerprint link = NextLink(sequence, kv);
    Fingerprint name = link;
    std::optional<PageId> page = prefixes_.Find(request.tenant, name);
    if (!page && request.cache_mode == CacheMode::kAuto) {
      name = ApproximateName(link, kv);
      page = prefixes_.Find(request.tenant, name);
      if (page) kv.exact_tokens = std::min(kv.exact_tokens, first);
    }
    if (!page) return;
    kv.lease.Share(*page);
    kv.names.push_back(name);
    kv.chain = link;
  }
}

void Placer::Splice(const Sequence& sequence, size_t first, Placement& kv) {
  // The prefix is searched too, so that a prompt is spliced alike however much of it hits.
  const auto prompt = std::span(sequence.tokens).first(sequence.prompt_tokens);
  for (const Match& match : library_.Find(sequence.request.tenant, kv.rope_range, prompt)) {
    const size_t start = match.position;
    if (start + match.tokens <= first) continue;
    std::fill_n(&kv.sources[std::max(start, first)], start + match.tokens - std::max(start, first),
                Source::kRecomputed);

    const size_t from = std::max(first, start + RecomputedTokens(match.tokens, options_.recompute));
    const size_t end = std::min(start + match.tokens, sequence.prompt_tokens - 1);
    if (from >= end) continue;
    std::fill(&kv.sources[from], &kv.sources[end], Source::kShared);
    kv.exact_tokens = std::min(kv.exact_tokens, from);
    const Segment& segment = *match.segment;
    decoder_.MoveKv({segment.kv.pages(), segment.first_position + match.offset + from - start},
                    {kv.lease.pages(), from}, end - from, kv.rope_range);
  }
}

void Placer::Remember(Sequence& sequence) {
  if (sequence.request.cache_mode == CacheMode::kOff) return;
  Placement& kv = *sequence.kv;
  const size_t complete_pages = kv.pending.front() / kPageTokens;
  if (kv.names.size() == complete_pages && !sequence.is_finished) return;
  while (kv.names.size() < complete_pages) {
    kv.chain = NextLink(sequence, kv);
    const bool is_exact = (kv.names.size() + 1) * kPageTokens <= kv.exact_tokens;
    kv.names.push_back(is_exact ? kv.chain : ApproximateName(kv.chain, kv));
  }
  prefixes_.Store(sequence.request.tenant, kv.names, kv.lease.pages());
}

Fingerprint Placer::NextLink(const Sequence& sequence, const Placement& kv) const {
  const auto page = std::span(sequence.tokens).subspan(kv.names.size() * kPageTokens, kPageTokens);
  return fingerprinter_.Extend(kv.chain, page);
}

Fingerprint Placer::ApproximateName(const Fingerprint& link, const Placement& kv) const {
  // With the epoch in its name, a page is forgotten with the documents that it may have spliced.
  const Secret<uint64_t> epoch = kv.epoch;
  return fingerprinter_.Extend(link, std::span(&epoch, 1));
}

}  // namespace sordino
