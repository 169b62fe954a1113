// Perfect hashing of public keys, by hash and displace: a key's hash picks a bucket, and the
// bucket's pilot sends its keys to slots that no other key has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "oblivious/secret.h"

namespace sordino::tokenizer {

// Matcher computes the same hashes and slots in vectors.
constexpr uint32_t kHashFactor = 0x9E3779B1;
constexpr int kHashShift = 15;
constexpr uint32_t kSlotFactor = 0x85EBCA6B;

// Reads the key backwards, so that the hashes of all lengths that end at one place share work.
uint32_t HashKey(std::string_view key, uint32_t seed);

struct PerfectHash {
  // The hashes must differ. A wide one's high half picks the bucket, and its low half the slot. A
  // narrow one does both.
  static PerfectHash Build(const std::vector<uint64_t>& hashes);
  static PerfectHash Build(const std::vector<uint32_t>& hashes);

  size_t Slot(uint32_t hash) const;
  size_t Slot(uint64_t hash) const;

  // The same in two steps, between which the caller fetches the bucket's pilot.
  Secret<uint32_t> Bucket(Secret<uint64_t> hash) const;
  Secret<uint32_t> Slot(Secret<uint64_t> hash, Secret<uint32_t> pilot) const;

  uint32_t slots = 0;
  std::vector<uint16_t> pilots;  // [bucket]
};

}  // namespace sordino::tokenizer
