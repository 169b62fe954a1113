// A map from public keys to numbers, for the millions of look-ups that compiling a vocabulary
// takes. With std::unordered_map, they would be most of the time that loading takes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace sordino::tokenizer {

constexpr uint32_t kAbsent = UINT32_MAX;

template <typename Key>
class FlatMap {
 public:
  // It can hold `capacity` keys, and no more.
  explicit FlatMap(size_t capacity) : slots_(std::bit_ceil(capacity + capacity / 2 + 1)) {}

  void Set(Key key, uint32_t value) { slots_[Place(key)] = {key, Hash(key), value}; }
  uint32_t Find(Key key) const { return slots_[Place(key)].value; }

 private:
  struct Slot {
    Key key{};
    uint32_t hash = 0;
    uint32_t value = kAbsent;
  };

  static uint32_t Hash(Key key) { return std::hash<Key>()(key) * 0x9E3779B97F4A7C15 >> 32; }

  size_t Place(Key key) const {
    const uint32_t hash = Hash(key);
    for (size_t i = hash * slots_.size() >> 32;; i = (i + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[i];
      if (slot.value == kAbsent || (slot.hash == hash && slot.key == key)) return i;
    }
  }

  std::vector<Slot> slots_;
};

}  // namespace sordino::tokenizer
