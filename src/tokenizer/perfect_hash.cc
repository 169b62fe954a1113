#include "tokenizer/perfect_hash.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/numbers.h"

namespace sordino::tokenizer {
namespace {

constexpr size_t kBucketKeys = 4;
// The narrowest permute chooses from this many rows, so fewer would save nothing.
constexpr size_t kSlotUnit = 16;

size_t Scale(uint32_t hash, size_t limit) { return hash * uint64_t{limit} >> 32; }

uint64_t Widen(uint32_t hash) { return uint64_t{hash} << 32 | hash; }

size_t Displace(uint64_t hash, uint32_t pilot, size_t slots) {
  const auto low = static_cast<uint32_t>(hash);
  const auto rest = static_cast<uint32_t>(hash >> 32) ^ low;  // Zero for a narrow hash.
  return Scale((low ^ pilot * kHashFactor) * kSlotFactor + rest * pilot, slots);
}

// Takes a slot for each hash, or for none.
bool Claim(const std::vector<uint64_t>& bucket, uint32_t pilot, std::vector<uint8_t>& taken) {
  for (size_t i = 0; i < bucket.size(); ++i) {
    uint8_t& slot = taken[Displace(bucket[i], pilot, taken.size())];
    if (slot) {
      while (i-- > 0) taken[Displace(bucket[i], pilot, taken.size())] = false;
      return false;
    }
    slot = true;
  }
  return true;
}

bool FindPilots(const std::vector<uint64_t>& hashes, PerfectHash& table) {
  std::vector<std::vector<uint64_t>> buckets(table.pilots.size());
  for (const uint64_t hash : hashes) buckets[Scale(hash >> 32, buckets.size())].push_back(hash);
  std::vector<size_t> fullest_first(buckets.size());
  std::iota(fullest_first.begin(), fullest_first.end(), 0);
  std::ranges::sort(fullest_first, std::greater(), [&](size_t i) { return buckets[i].size(); });

  std::vector<uint8_t> taken(table.slots);
  for (const size_t i : fullest_first) {
    uint16_t& pilot = table.pilots[i];
    while (!Claim(buckets[i], pilot, taken)) {
      if (++pilot == 0) return false;
    }
  }
  return true;
}

}  // namespace

uint32_t HashKey(std::string_view key, uint32_t seed) {
  uint32_t hash = seed;
  for (const char byte : std::views::reverse(key)) {
    hash = (hash ^ static_cast<uint8_t>(byte)) * kHashFactor;
    hash ^= hash >> kHashShift;
  }
  return hash;
}

PerfectHash PerfectHash::Build(const std::vector<uint32_t>& hashes) {
  std::vector<uint64_t> wide(hashes.size());
  std::ranges::transform(hashes, wide.begin(), Widen);
  return Build(wide);
}

PerfectHash PerfectHash::Build(const std::vector<uint64_t>& hashes) {
  const size_t keys = hashes.size();
  const size_t buckets = DivideUp(keys, kBucketKeys);
  for (size_t spare = keys / 50;; spare = 2 * spare + kSlotUnit) {
    PerfectHash table{.slots = static_cast<uint32_t>(RoundUp(keys + spare, kSlotUnit)),
                      .pilots = std::vector<uint16_t>(buckets)};
    if (FindPilots(hashes, table)) return table;
  }
}

size_t PerfectHash::Slot(uint32_t hash) const { return Slot(Widen(hash)); }

size_t PerfectHash::Slot(uint64_t hash) const {
  return Slot(hash, pilots[Bucket(hash).raw()]).raw();
}

Secret<uint32_t> PerfectHash::Bucket(Secret<uint64_t> hash) const {
  return Scale(hash.raw() >> 32, pilots.size());
}

Secret<uint32_t> PerfectHash::Slot(Secret<uint64_t> hash, Secret<uint32_t> pilot) const {
  return Displace(hash.raw(), pilot.raw(), slots);
}

}  // namespace sordino::tokenizer
