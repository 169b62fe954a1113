#include "tokenizer/key_tables.h"

#include <algorithm>
#include <map>

#include "tokenizer/perfect_hash.h"

namespace sordino::tokenizer {
namespace {

using KeyList = std::vector<const Key*>;

Probes ProbesFor(const std::string& key) {
  const auto byte = [&](size_t back) { return static_cast<uint8_t>(key[key.size() - 1 - back]); };
  Probes probes;
  for (size_t back = 0; back < key.size();) {
    size_t end = back;
    while (end + kRepeatDistance < key.size() && byte(end) == byte(end + kRepeatDistance)) ++end;
    if (end == back) {
      probes.bytes.push_back({static_cast<uint8_t>(back), byte(back)});
      ++back;
    } else {
      probes.repeats.push_back({static_cast<uint8_t>(back), static_cast<uint8_t>(end - back)});
      back = end;
    }
  }
  return probes;
}

ProbedKeys BuildProbed(const KeyList& keys, size_t record_bytes) {
  ProbedKeys table;
  table.records.resize(record_bytes);
  for (const Key* key : keys) {
    table.probes.push_back(ProbesFor(key->bytes));
    for (size_t k = 0; k < record_bytes; ++k) {
      table.records[k][table.probes.size()] = static_cast<uint8_t>(key->record >> (8 * k));
    }
  }
  return table;
}

std::vector<uint32_t> HashKeys(const KeyList& keys, uint32_t seed) {
  std::vector<uint32_t> hashes;
  hashes.reserve(keys.size());
  for (const Key* key : keys) hashes.push_back(HashKey(key->bytes, seed));
  return hashes;
}

bool HasCollision(const KeyList& keys, uint32_t seed) {
  std::vector<uint32_t> hashes = HashKeys(keys, seed);
  std::ranges::sort(hashes);
  return std::ranges::adjacent_find(hashes) != hashes.end();
}

void PutNumber(uint64_t number, size_t bytes, size_t row, ct::ScanTable& table) {
  for (size_t k = 0; k < bytes; ++k) table.at(row, k) = static_cast<uint8_t>(number >> (8 * k));
}

HashedKeys BuildHashed(const KeyList& keys, uint32_t seed, size_t record_bytes) {
  const size_t length = keys.front()->bytes.size();
  HashedKeys table;
  const std::vector<uint32_t> hashes = HashKeys(keys, seed);
  const PerfectHash hash = PerfectHash::Build(hashes);
  table.pilots = {hash.pilots.size(), sizeof(uint16_t)};
  for (size_t bucket = 0; bucket < hash.pilots.size(); ++bucket) {
    PutNumber(hash.pilots[bucket], sizeof(uint16_t), bucket, table.pilots);
  }
  table.entries = {hash.slots, record_bytes + length};
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t slot = hash.Slot(hashes[i]);
    PutNumber(keys[i]->record, record_bytes, slot, table.entries);
    for (size_t k = 0; k < length; ++k) {
      table.entries.at(slot, record_bytes + k) = keys[i]->bytes[length - 1 - k];
    }
  }
  return table;
}

}  // namespace

KeyTables KeyTables::Build(const std::vector<Key>& keys, size_t record_words) {
  std::map<size_t, KeyList> by_length;
  for (const Key& key : keys) by_length[key.bytes.size()].push_back(&key);

  KeyTables tables;
  tables.record_words = record_words;
  const auto collides = [&](const auto& group) { return HasCollision(group.second, tables.seed); };
  while (std::ranges::any_of(by_length, collides)) tables.seed += kSlotFactor;
  for (const auto& [length, list] : by_length) {
    const size_t record_bytes = record_words * sizeof(uint32_t);
    if (list.size() <= kMaxProbedKeys) {
      tables.lengths.push_back({length, BuildProbed(list, record_bytes)});
    } else {
      tables.lengths.push_back({length, BuildHashed(list, tables.seed, record_bytes)});
    }
  }
  return tables;
}

size_t KeyTables::bytes() const {
  size_t total = 0;
  for (const LengthTable& table : lengths) {
    if (const auto* hashed = std::get_if<HashedKeys>(&table.keys)) {
      total += hashed->pilots.bytes() + hashed->entries.bytes();
      continue;
    }
    const auto& [all_probes, records] = std::get<ProbedKeys>(table.keys);
    total += std::span(records).size_bytes();
    for (const Probes& probes : all_probes) {
      total += (probes.bytes.size() + probes.repeats.size()) * sizeof(Probes::Probe);
    }
  }
  return total;
}

}  // namespace sordino::tokenizer
