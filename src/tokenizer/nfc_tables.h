// What NFC needs to know of each code point, from utf8proc. Hangul is left to arithmetic.
#pragma once

#include <cstdint>
#include <vector>

#include "oblivious/permute_scan.h"
#include "tokenizer/code_points.h"

namespace sordino::tokenizer {

constexpr uint32_t kMaxParts = 4;

// A part is a code point below its combining class, with a bit between them that says it is there.
constexpr unsigned kCodePointBits = 21;
constexpr uint32_t kCodePointMask = (1U << kCodePointBits) - 1;
constexpr unsigned kPresentBit = 21;
constexpr unsigned kClassShift = 24;

// Characters that compose have numbers, from one. A pair's key is first << kSecondBits | second.
constexpr unsigned kFirstBits = 9;
constexpr unsigned kSecondBits = 7;

// Hangul's constants, from section 3.12 of the Unicode Standard.
constexpr uint32_t kSyllableBase = 0xAC00;
constexpr uint32_t kLeadingBase = 0x1100;
constexpr uint32_t kVowelBase = 0x1161;
constexpr uint32_t kTrailingBase = 0x11A7;
constexpr uint32_t kLeadingCount = 19;
constexpr uint32_t kVowelCount = 21;
constexpr uint32_t kTrailingCount = 28;
constexpr uint32_t kSyllableCount = kLeadingCount * kVowelCount * kTrailingCount;

struct NfcTables {
  // Built on first use.
  static const NfcTables& Get();

  // Its row in `parts`, or zero if it does not decompose, above eight bits of combining class.
  CodePointTable decompositions;
  ct::WordTable parts;  // [row * kMaxParts + k]: the full decomposition, and then zeros.
  // Its number as the first of a pair, above kSecondBits of its number as the second. Or zero.
  CodePointTable roles;
  // [pair]: its key, and its composite's number. They are padded with zeros to fours of vectors.
  hwy::AlignedVector<uint16_t> pair_keys, pair_composites;
  // [number]: the code point. A composite that is no pair's first has over kFirstBits bits.
  ct::WordTable composites;
};

}  // namespace sordino::tokenizer
