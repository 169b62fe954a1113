// Public keys and their records, laid out for the matcher, each length apart.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "oblivious/permute_scan.h"

namespace sordino::tokenizer {

constexpr size_t kMaxKeyBytes = 128;
// A byte repeats if it equals the one this far before it. That holds in runs of one byte and in
// runs of one three-byte character, which is what most long tokens are.
constexpr size_t kRepeatDistance = 3;

struct Key {
  std::string bytes;  // From 1 to kMaxKeyBytes.
  uint64_t record;
};

// The tests that a text passes if and only if it ends in one key.
struct Probes {
  struct Probe {
    uint8_t back;  // From the last byte.
    uint8_t value;
  };
  std::vector<Probe> bytes;    // The byte there has this value.
  std::vector<Probe> repeats;  // At least this many bytes repeat, up to there.
};

// So many keys, and none, can be told apart by one byte shuffle.
constexpr size_t kMaxProbedKeys = 15;

// Keys of one length that are so few that all are tried.
struct ProbedKeys {
  std::vector<Probes> probes;                                    // [key]
  std::vector<std::array<uint8_t, kMaxProbedKeys + 1>> records;  // [byte][1 + key]
};

// Keys of one length with a perfect hash, which names the one to compare with.
struct HashedKeys {
  ct::ScanTable pilots;   // [bucket]: two bytes.
  ct::ScanTable entries;  // [slot]: the record, then the key from its end. Spare slots are zero.
};

struct LengthTable {
  size_t length = 0;
  std::variant<ProbedKeys, HashedKeys> keys;
};

struct KeyTables {
  // The keys must differ. Of each record it keeps `record_words` words of 32 bits.
  static KeyTables Build(const std::vector<Key>& keys, size_t record_words);

  size_t bytes() const;

  size_t record_words = 0;
  uint32_t seed = 0;
  std::vector<LengthTable> lengths;  // Shortest first.
};

}  // namespace sordino::tokenizer
