// Code points of secret text, and public facts about them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "oblivious/permute_scan.h"
#include "tokenizer/cells.h"

namespace sordino::tokenizer {

constexpr uint32_t kCodePoints = 0x110000;

// The code point of the character that starts at each cell. It is arbitrary at other cells.
//
// Reveals: their number.
Words DecodeUtf8(std::span<const Cell> cells);

// A number for every code point, in a trie whose equal blocks are stored once.
class CodePointTable {
 public:
  explicit CodePointTable(const std::function<uint32_t(int32_t)>& value_of);

  // Takes numbers below 2^21. Those that are not code points give zero.
  //
  // Reveals: how many they are.
  Words LookUp(std::span<const Word> code_points) const;

 private:
  std::array<ct::WordTable, 3> levels_;  // Leaves first.
};

}  // namespace sordino::tokenizer
