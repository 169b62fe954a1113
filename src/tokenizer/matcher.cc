#include "tokenizer/matcher.h"

#include <algorithm>
#include <array>
#include <variant>

#include "base/numbers.h"
#include "oblivious/sorted_sweep.h"
#include "tokenizer/perfect_hash.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tokenizer/matcher.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::tokenizer::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using WordTag = hn::ScalableTag<uint32_t>;
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;
constexpr size_t kLanes = hn::MaxLanes(ByteTag());
constexpr size_t kProbeVectors = kTilePositions / kMaxVectorBytes;

struct Block {
  const uint8_t* text;
  const uint8_t* repeats;
  const uint8_t* rooms;
  size_t positions;
  uint8_t* columns;  // What the last scan gave.
  alignas(kMaxVectorBytes) std::array<uint32_t, ct::kMaxSortedQueries> hashes;
  alignas(kMaxVectorBytes) std::array<uint32_t, ct::kMaxSortedQueries> rows;
  uint32_t* records;  // Of the length at hand.
  size_t record_words;
  size_t stride;  // From one word of the records to the next.

  void LookUpRows(const ct::ScanTable& table) {
    table.LookUp({reinterpret_cast<const Word*>(rows.data()), positions},
                 {reinterpret_cast<SecretByte*>(columns), table.width() * positions});
  }
};

HWY_INLINE Bytes AllIfZero(Bytes bytes) {
  return hn::VecFromMask(ByteTag(), hn::Eq(bytes, hn::Zero(ByteTag())));
}

// Not zero where a key of this length has too little room.
HWY_INLINE Bytes LacksRoom(const Block& block, size_t i, size_t length) {
  const ByteTag d;
  return hn::SaturatedSub(hn::Set(d, static_cast<uint8_t>(length)), hn::LoadU(d, block.rooms + i));
}

// Of a vector of positions, given byte(k) of their records.
template <typename RecordByte>
HWY_INLINE void StoreRecords(const Block& block, size_t i, RecordByte byte) {
  for (size_t word = 0, k = 0; word < block.record_words; ++word, k += 4) {
    hn::StoreInterleaved4(byte(k), byte(k + 1), byte(k + 2), byte(k + 3), ByteTag(),
                          reinterpret_cast<uint8_t*>(block.records + word * block.stride + i));
  }
}

HWY_INLINE hn::Vec<WordTag> LoadWidened(const uint8_t* bytes) {
  return hn::PromoteTo(WordTag(), hn::LoadU(hn::Rebind<uint8_t, WordTag>(), bytes));
}

// Takes in the byte that lies `back` before each position.
void ExtendHashes(Block& block, size_t back) {
  const WordTag d;
  const uint8_t* text = block.text - back;
  for (size_t i = 0, count = block.positions; i < count; i += hn::Lanes(d)) {
    const auto hash = hn::Mul(hn::Xor(hn::Load(d, &block.hashes[i]), LoadWidened(text + i)),
                              hn::Set(d, kHashFactor));
    hn::Store(hn::Xor(hash, hn::ShiftRight<kHashShift>(hash)), d, &block.hashes[i]);
  }
}

// Leaves in `columns` the one entry that the text at each position could equal.
void FetchByHash(const HashedKeys& table, Block& block) {
  const WordTag d;
  const size_t count = block.positions;
  const auto buckets = hn::Set(d, static_cast<uint32_t>(table.pilots.rows()));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::Store(hn::MulHigh(hn::Load(d, &block.hashes[i]), buckets), d, &block.rows[i]);
  }
  block.LookUpRows(table.pilots);
  const uint8_t* pilots = block.columns;
  const auto slots = hn::Set(d, static_cast<uint32_t>(table.entries.rows()));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto pilot =
        hn::Or(LoadWidened(pilots + i), hn::ShiftLeft<8>(LoadWidened(pilots + count + i)));
    const auto displaced =
        hn::Xor(hn::Load(d, &block.hashes[i]), hn::Mul(pilot, hn::Set(d, kHashFactor)));
    hn::Store(hn::MulHigh(hn::Mul(displaced, hn::Set(d, kSlotFactor)), slots), d, &block.rows[i]);
  }
  block.LookUpRows(table.entries);
}

void MatchByProbes(const ProbedKeys& table, size_t length, const Block& block) {
  const ByteTag d;
  for (size_t i = 0, count = block.positions; i < count; i += kProbeVectors * kLanes) {
    Bytes rows[kProbeVectors];
    for (Bytes& row : rows) row = hn::Zero(d);
    Bytes row = hn::Zero(d);
    for (const Probes& probes : table.probes) {
      Bytes misfits[kProbeVectors];
      for (Bytes& misfit : misfits) misfit = hn::Zero(d);
      for (const auto [back, value] : probes.bytes) {
        for (size_t v = 0; v < kProbeVectors; ++v) {
          const Bytes bytes = hn::LoadU(d, block.text + i + v * kLanes - back);
          misfits[v] = hn::Or(misfits[v], hn::Xor(hn::Set(d, value), bytes));
        }
      }
      for (const auto [back, value] : probes.repeats) {
        for (size_t v = 0; v < kProbeVectors; ++v) {
          const Bytes repeats = hn::LoadU(d, block.repeats + i + v * kLanes - back);
          misfits[v] = hn::Or(misfits[v], hn::SaturatedSub(hn::Set(d, value), repeats));
        }
      }
      row = hn::Add(row, hn::Set(d, 1));
      for (size_t v = 0; v < kProbeVectors; ++v) {
        rows[v] = hn::IfThenElse(hn::Eq(misfits[v], hn::Zero(d)), row, rows[v]);
      }
    }
    for (size_t v = 0; v < kProbeVectors; ++v) {
      const size_t at = i + v * kLanes;
      const Bytes found = hn::And(rows[v], AllIfZero(LacksRoom(block, at, length)));
      StoreRecords(block, at, [&](size_t k) HWY_ATTR {
        return hn::TableLookupBytes(hn::LoadDup128(d, table.records[k].data()), found);
      });
    }
  }
}

void MatchByHash(const HashedKeys& table, size_t length, Block& block) {
  FetchByHash(table, block);
  const ByteTag d;
  const size_t count = block.positions;
  const size_t record_bytes = block.record_words * sizeof(uint32_t);
  for (size_t i = 0; i < count; i += kLanes) {
    const uint8_t* entry = block.columns + i;
    const auto column = [&](size_t k) HWY_ATTR { return hn::Load(d, entry + k * count); };
    Bytes misfit = LacksRoom(block, i, length);
    for (size_t k = 0; k < length; ++k) {
      misfit = hn::Or(misfit, hn::Xor(column(record_bytes + k), hn::LoadU(d, block.text + i - k)));
    }
    const Bytes matches = AllIfZero(misfit);
    StoreRecords(block, i, [&](size_t k) HWY_ATTR { return hn::And(matches, column(k)); });
  }
}

void SearchBlock(const KeyTables& tables, const Haystack& text, size_t first, size_t positions,
                 uint8_t* columns, uint32_t* records, size_t stride) {
  Block block;
  block.text = ct::Raw(text.bytes.data() + first);
  block.repeats = ct::Raw(text.repeats.data() + first);
  block.rooms = ct::Raw(text.rooms.data() + first);
  block.positions = positions;
  block.columns = columns;
  block.records = records;
  block.record_words = tables.record_words;
  block.stride = stride;
  std::fill_n(block.hashes.begin(), positions, tables.seed);
  size_t hashed = 0;
  for (const LengthTable& table : tables.lengths) {
    if (const auto* keys = std::get_if<HashedKeys>(&table.keys)) {
      while (hashed < table.length) ExtendHashes(block, hashed++);
      MatchByHash(*keys, table.length, block);
    } else {
      MatchByProbes(std::get<ProbedKeys>(table.keys), table.length, block);
    }
    block.records += tables.record_words * stride;
  }
}

void KeepHigher(const uint32_t* records, size_t count, uint32_t* highest) {
  const WordTag d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::StoreU(hn::Max(hn::Load(d, records + i), hn::LoadU(d, highest + i)), d, highest + i);
  }
}

}  // namespace sordino::tokenizer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::tokenizer {
namespace {

HWY_EXPORT(SearchBlock);
HWY_EXPORT(KeepHigher);

// A cache line between the rows of records keeps them out of each other's cache sets.
constexpr size_t kRowGap = kMaxVectorBytes / sizeof(uint32_t);

size_t WidestEntry(const KeyTables& tables) {
  size_t widest = 0;
  for (const LengthTable& table : tables.lengths) {
    const auto* keys = std::get_if<HashedKeys>(&table.keys);
    if (keys) widest = std::max(widest, keys->entries.width());
  }
  return widest;
}

}  // namespace

Matcher::Matcher(const KeyTables& tables, const Haystack& text)
    : tables_(tables),
      text_(text),
      block_size_(ct::BestQueryCount()),
      stride_(std::min(block_size_, RoundUp(text.padded_size(), kTilePositions)) + kRowGap),
      records_(ct::Scratch<uint32_t>(tables.lengths.size() * tables.record_words * stride_)),
      columns_(ct::Scratch<uint8_t>(WidestEntry(tables) * stride_)) {}

void Matcher::Search(size_t first) {
  positions_ = std::min(block_size_, text_.padded_size() - first);
  HWY_DYNAMIC_DISPATCH(SearchBlock)
  (tables_, text_, first, positions_, columns_.get(), records_.get(), stride_);
}

void RaiseToHighestRecords(const KeyTables& tables, const Haystack& text, Words& highest) {
  Matcher matcher(tables, text);
  for (size_t first = 0; first < highest.size(); first += matcher.block_size()) {
    matcher.Search(first);
    for (size_t k = 0; k < tables.lengths.size(); ++k) {
      HWY_DYNAMIC_DISPATCH(KeepHigher)
      (matcher.records(k, 0), matcher.positions(), ct::Raw(&highest[first]));
    }
  }
}

}  // namespace sordino::tokenizer
#endif
