#include "tokenizer/nfc_tables.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/cpu.h"
#include "base/numbers.h"
#include "base/result.h"

namespace sordino::tokenizer {
namespace {

using Sequence = std::vector<int32_t>;
using Numbers = std::map<int32_t, uint32_t>;

constexpr auto kComposing = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);

uint32_t CombiningClass(int32_t c) { return utf8proc_get_property(c)->combining_class; }

// For each code point that has one.
std::map<int32_t, Sequence> FullDecompositions() {
  std::map<int32_t, Sequence> all;
  for (int32_t c = 0; c < int32_t{kCodePoints}; ++c) {
    if (utf8proc_get_property(c)->decomp_seqindex == UINT16_MAX) continue;
    std::array<int32_t, kMaxParts> parts{};
    const auto count =
        utf8proc_decompose_char(c, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    Check(count > 0 && count <= std::ssize(parts));
    if (parts[0] != c) all[c].assign(parts.begin(), parts.begin() + count);
  }
  return all;
}

// The one code point that `parts` compose to, or -1.
int32_t Compose(Sequence parts) {
  return utf8proc_normalize_utf32(parts.data(), std::ssize(parts), kComposing) == 1 ? parts[0] : -1;
}

struct Pair {
  int32_t first, second, composite;
};

// Composing decomposed text reaches a composite only from all its parts but the last.
std::vector<Pair> FindPairs(const std::map<int32_t, Sequence>& decompositions) {
  std::vector<Pair> pairs;
  for (const auto& [c, parts] : decompositions) {
    if (Compose(parts) != c) continue;
    pairs.push_back({Compose({parts.begin(), parts.end() - 1}), parts.back(), c});
  }
  return pairs;
}

uint32_t NumberOf(int32_t c, Numbers& numbers) {
  return numbers.try_emplace(c, numbers.size() + 1).first->second;
}

// Every code point is asked about, and few have a number.
std::vector<uint16_t> Spread(const Numbers& numbers) {
  std::vector<uint16_t> spread(kCodePoints);
  for (const auto& [c, number] : numbers) spread[c] = static_cast<uint16_t>(number);
  return spread;
}

NfcTables Build() {
  const std::map<int32_t, Sequence> decompositions = FullDecompositions();
  Numbers rows;
  std::vector<uint32_t> parts((decompositions.size() + 1) * kMaxParts);
  for (const auto& [c, sequence] : decompositions) {
    size_t at = NumberOf(c, rows) * kMaxParts;
    for (const int32_t part : sequence) {
      parts[at++] = CombiningClass(part) << kClassShift | 1U << kPresentBit | part;
    }
  }

  const std::vector<Pair> pairs = FindPairs(decompositions);
  Numbers firsts, seconds;
  hwy::AlignedVector<uint16_t> keys;
  for (const Pair& pair : pairs) {
    keys.push_back(static_cast<uint16_t>(NumberOf(pair.first, firsts) << kSecondBits |
                                         NumberOf(pair.second, seconds)));
  }
  Check(firsts.size() < 1U << kFirstBits && seconds.size() < 1U << kSecondBits);
  std::vector<uint32_t> composites(1U << kFirstBits);
  for (const auto& [c, number] : firsts) composites[number] = c;
  hwy::AlignedVector<uint16_t> results;
  for (const Pair& pair : pairs) {
    const auto first = firsts.find(pair.composite);
    results.push_back(
        static_cast<uint16_t>(first == firsts.end() ? composites.size() : first->second));
    if (first == firsts.end()) composites.push_back(pair.composite);
  }
  keys.resize(RoundUp(keys.size(), 4 * kMaxVectorBytes / sizeof(uint16_t)));
  results.resize(keys.size());

  return {.decompositions = CodePointTable(
              [row = Spread(rows)](int32_t c) { return row[c] << 8 | CombiningClass(c); }),
          .parts = ct::WordTable(parts),
          .roles = CodePointTable([first = Spread(firsts), second = Spread(seconds)](int32_t c) {
            return uint32_t{first[c]} << kSecondBits | second[c];
          }),
          .pair_keys = keys,
          .pair_composites = results,
          .composites = ct::WordTable(composites)};
}

}  // namespace

const NfcTables& NfcTables::Get() {
  static const NfcTables tables = Build();
  return tables;
}

}  // namespace sordino::tokenizer
