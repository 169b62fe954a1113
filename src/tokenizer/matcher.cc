#include "tokenizer/matcher.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/numbers.h"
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
constexpr size_t kProbeVectors = 4;

struct Block {
  const uint8_t* text;
  const uint8_t* repeats;
  const uint8_t* rooms;
  size_t positions;
  uint8_t* columns;  // What the last scan gave.
  alignas(kMaxVectorBytes) std::array<uint32_t, kBlockPositions> hashes;
  alignas(kMaxVectorBytes) std::array<uint32_t, kBlockPositions> rows;
  alignas(kMaxVectorBytes) std::array<uint8_t, kBlockPositions> byte_rows;

  template <typename T>
  void LookUp(const ct::ScanTable& table, const T* queries) {
    table.LookUp(std::span(reinterpret_cast<const Secret<T>*>(queries), positions),
                 {reinterpret_cast<SecretByte*>(columns), table.width() * positions});
  }
};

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
void FetchByHash(const LengthTable& table, Block& block) {
  const WordTag d;
  const size_t count = block.positions;
  const auto buckets = hn::Set(d, static_cast<uint32_t>(table.pilots.rows()));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::Store(hn::MulHigh(hn::Load(d, &block.hashes[i]), buckets), d, &block.rows[i]);
  }
  block.LookUp(table.pilots, block.rows.data());
  const uint8_t* pilots = block.columns;
  const auto slots = hn::Set(d, static_cast<uint32_t>(table.entries.rows()));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto pilot =
        hn::Or(LoadWidened(pilots + i), hn::ShiftLeft<8>(LoadWidened(pilots + count + i)));
    const auto displaced =
        hn::Xor(hn::Load(d, &block.hashes[i]), hn::Mul(pilot, hn::Set(d, kHashFactor)));
    hn::Store(hn::MulHigh(hn::Mul(displaced, hn::Set(d, kSlotFactor)), slots), d, &block.rows[i]);
  }
  block.LookUp(table.entries, block.rows.data());
}

// Leaves in `columns` the entry that the text at each position equals.
void FetchByProbes(const LengthTable& table, Block& block) {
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
      hn::Store(rows[v], d, &block.byte_rows[i + v * kLanes]);
    }
  }
  block.LookUp(table.entries, block.byte_rows.data());
}

// Writes the records of the entries that equal the text and fit their room.
void KeepMatches(const LengthTable& table, const Block& block, size_t record_words,
                 uint32_t* records, size_t stride) {
  const ByteTag d;
  const size_t count = block.positions;
  const size_t key_bytes = table.entries.width() - 4 * record_words;
  const Bytes length = hn::Set(d, static_cast<uint8_t>(table.length));
  const uint8_t* text = block.text;
  for (size_t i = 0; i < count; i += kLanes) {
    const uint8_t* entry = block.columns + i;
    const auto column = [&](size_t k) HWY_ATTR { return hn::Load(d, entry + k * count); };
    Bytes misfit = hn::SaturatedSub(length, hn::LoadU(d, block.rooms + i));
    for (size_t k = 0; k < key_bytes; ++k) {
      misfit = hn::Or(misfit, hn::Xor(column(4 * record_words + k), hn::LoadU(d, text + i - k)));
    }
    const Bytes matches = hn::VecFromMask(d, hn::Eq(misfit, hn::Zero(d)));
    for (size_t word = 0; word < record_words; ++word) {
      const auto byte = [&](size_t k) HWY_ATTR { return hn::And(matches, column(4 * word + k)); };
      hn::StoreInterleaved4(byte(0), byte(1), byte(2), byte(3), d,
                            reinterpret_cast<uint8_t*>(records + word * stride + i));
    }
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
  std::fill_n(block.hashes.begin(), positions, tables.seed);
  size_t hashed = 0;
  for (const LengthTable& table : tables.lengths) {
    if (table.probes.empty()) {
      while (hashed < table.length) ExtendHashes(block, hashed++);
      FetchByHash(table, block);
    } else {
      FetchByProbes(table, block);
    }
    KeepMatches(table, block, tables.record_words, records, stride);
    records += tables.record_words * stride;
  }
}

void KeepHigher(const uint32_t* records, size_t count, uint32_t* highest) {
  const WordTag d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::StoreU(hn::Max(hn::Load(d, records + i), hn::LoadU(d, highest + i)), d, highest + i);
  }
}

// A run that has reached the most that could be counted so far takes in the one before it.
void CountRuns(uint8_t* runs, size_t count) {
  const ByteTag d;
  for (size_t most = 1; most < kMaxKeyBytes; most *= 2) {
    for (size_t end = RoundUp(count, kLanes); end > 0; end -= kLanes) {
      uint8_t* at = runs + end - kLanes;
      const Bytes run = hn::LoadU(d, at);
      const Bytes full = hn::VecFromMask(d, hn::Eq(run, hn::Set(d, static_cast<uint8_t>(most))));
      hn::StoreU(hn::Add(run, hn::And(full, hn::LoadU(d, at - most))), d, at);
    }
  }
}

void MarkRepeats(const uint8_t* text, size_t count, uint8_t* flags) {
  const ByteTag d;
  for (size_t i = 0; i < count; i += kLanes) {
    const Bytes difference =
        hn::Xor(hn::LoadU(d, text + i), hn::LoadU(d, text + i - kRepeatDistance));
    hn::StoreU(hn::SaturatedSub(hn::Set(d, 1), difference), d, flags + i);
  }
}

}  // namespace sordino::tokenizer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::tokenizer {
namespace {

HWY_EXPORT(SearchBlock);
HWY_EXPORT(KeepHigher);
HWY_EXPORT(CountRuns);
HWY_EXPORT(MarkRepeats);

// A cache line between the rows of records keeps them out of each other's cache sets.
constexpr size_t kRowGap = kMaxVectorBytes / sizeof(uint32_t);

template <typename T>
hwy::AlignedFreeUniquePtr<T[]> Uninitialized(size_t size) {
  auto values = hwy::AllocateAligned<T>(size + 1);
  if (!values) throw std::bad_alloc();
  return values;
}

size_t WidestEntry(const KeyTables& tables) {
  size_t widest = 0;
  for (const LengthTable& table : tables.lengths) widest = std::max(widest, table.entries.width());
  return widest;
}

}  // namespace

Plane::Plane(SecretView bytes)
    : size_(bytes.size()),
      bytes_(kMaxKeyBytes + RoundUp(size_ + 1, HWY_NAMESPACE::kProbeVectors * kMaxVectorBytes)) {
  std::ranges::copy(bytes, data());
}

Plane RunLengths(SecretView flags) {
  Plane runs(flags);
  HWY_DYNAMIC_DISPATCH(CountRuns)(ct::Raw(runs.data()), runs.size());
  return runs;
}

Haystack::Haystack(SecretView text, Plane text_rooms)
    : bytes(text), repeats(text), rooms(std::move(text_rooms)) {
  HWY_DYNAMIC_DISPATCH(MarkRepeats)(ct::Raw(bytes.data()), text.size(), ct::Raw(repeats.data()));
  HWY_DYNAMIC_DISPATCH(CountRuns)(ct::Raw(repeats.data()), text.size());
}

size_t Haystack::padded_size() const { return RoundUp(bytes.size(), ct::kScanQueries); }

Matcher::Matcher(const KeyTables& tables, const Haystack& text)
    : tables_(tables),
      text_(text),
      stride_(std::min(kBlockPositions, text.padded_size()) + kRowGap),
      records_(Uninitialized<uint32_t>(tables.lengths.size() * tables.record_words * stride_)),
      columns_(Uninitialized<uint8_t>(WidestEntry(tables) * stride_)) {}

void Matcher::Search(size_t first) {
  positions_ = std::min(kBlockPositions, text_.padded_size() - first);
  HWY_DYNAMIC_DISPATCH(SearchBlock)
  (tables_, text_, first, positions_, columns_.get(), records_.get(), stride_);
}

void RaiseToHighestRecords(const KeyTables& tables, const Haystack& text, Words& highest) {
  Matcher matcher(tables, text);
  for (size_t first = 0; first < highest.size(); first += kBlockPositions) {
    matcher.Search(first);
    for (size_t k = 0; k < tables.lengths.size(); ++k) {
      HWY_DYNAMIC_DISPATCH(KeepHigher)
      (matcher.records(k, 0), matcher.positions(), ct::Raw(&highest[first]));
    }
  }
}

}  // namespace sordino::tokenizer
#endif
