#include "tokenizer/recurrence.h"

#include <algorithm>
#include <array>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tokenizer/recurrence.cc"
#include "base/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::tokenizer::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<int32_t>;
using Vector = hn::Vec<Tag>;
constexpr size_t kLanes = hn::MaxLanes(Tag());

// A record's first word has the accepted interval's start, the low bits of the node's number, and
// the place in the history of the token to test. Its second has the interval's end and the number's
// other bits.
constexpr int kIntervalShift = 32 - kNumberBits;
constexpr int kPlaceBits = 7;
constexpr int kLowNumberBits = kIntervalShift - kPlaceBits;

// The history is the last kMaxKeyBytes choices, oldest first, in windows of one vector.
constexpr size_t kWindows = kMaxKeyBytes / kLanes;

// As many lengths as there are lanes.
struct Group {
  Vector lengths;  // Shifted as in a choice.
  size_t oldest_window;
  // [position]: its matches, a length in each lane.
  Vector first_words[kLanes], second_words[kLanes];
};

HWY_INLINE Vector Pick(Vector table, Vector places) {
  const Tag d;
  return hn::TableLookupLanes(table,
                              hn::IndicesFromVec(d, hn::And(places, hn::Set(d, kLanes - 1))));
}

HWY_INLINE Vector IntervalBound(Vector word) {
  return hn::BitCast(
      Tag(), hn::ShiftRight<kIntervalShift>(hn::BitCast(hn::RebindToUnsigned<Tag>(), word)));
}

HWY_INLINE Vector Choice(Vector lengths, Vector first_word, Vector second_word) {
  const Tag d;
  const Vector number = hn::BitwiseIfThenElse(hn::Set(d, (1 << kLowNumberBits) - 1),
                                              hn::ShiftRight<kPlaceBits>(first_word),
                                              hn::ShiftLeft<kLowNumberBits>(second_word));
  return hn::OrAnd(lengths, number, hn::Set(d, kNumberMask));
}

HWY_INLINE Vector LoadRecords(const Matcher& block, size_t length_index, size_t word, size_t i) {
  const uint32_t* records = block.records(length_index, word) + i;
  // There are too many rows for the hardware to follow.
  __builtin_prefetch(reinterpret_cast<const uint8_t*>(records) + kMaxVectorBytes);
  return hn::Load(Tag(), reinterpret_cast<const int32_t*>(records));
}

// Turns `count` rows of records, each for a vector of positions, into a vector for each position.
HWY_INLINE void Transpose(const Matcher& block, size_t first_length, size_t count, size_t word,
                          size_t i, Vector* by_position) {
  const Tag d;
  Vector rows[kLanes];
  HWY_UNROLL(16)
  for (size_t k = 0; k < kLanes; ++k) {
    rows[k] = k < count ? LoadRecords(block, first_length + k, word, i) : hn::Zero(d);
  }
  HWY_UNROLL(4)
  for (size_t round = 1; round < kLanes; round *= 2) {
    Vector mixed[kLanes];
    HWY_UNROLL(8)
    for (size_t k = 0; k < kLanes / 2; ++k) {
      mixed[2 * k] = hn::InterleaveWholeLower(d, rows[k], rows[k + kLanes / 2]);
      mixed[2 * k + 1] = hn::InterleaveWholeUpper(d, rows[k], rows[k + kLanes / 2]);
    }
    HWY_UNROLL(16)
    for (size_t k = 0; k < kLanes; ++k) rows[k] = mixed[k];
  }
  HWY_UNROLL(16)
  for (size_t k = 0; k < kLanes; ++k) by_position[k] = rows[k];
}

// Starts each choice as the token that is its whole piece, where merging could not find that.
void ChooseWholePieces(const Lengths& lengths, const Matcher& block, const uint8_t* piece_lengths,
                       int32_t* choices) {
  const Tag d;
  for (size_t k = 0; k < lengths.count; ++k) {
    if (!lengths.has_only_whole[k]) continue;
    const Vector length = hn::Set(d, lengths.lengths[k]);
    for (size_t i = 0; i < block.positions(); i += kLanes) {
      const Vector pieces =
          hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, Tag>(), piece_lengths + i));
      const Vector second_word = LoadRecords(block, k, 1, i);
      const Vector whole =
          hn::VecFromMask(d, hn::AndNot(hn::Eq(second_word, hn::Zero(d)), hn::Eq(pieces, length)));
      const Vector choice =
          Choice(hn::ShiftLeft<kNumberBits>(length), LoadRecords(block, k, 0, i), second_word);
      hn::StoreU(hn::OrAnd(hn::LoadU(d, choices + i), whole, choice), d, choices + i);
    }
  }
}

// The group's choices at one position, or zero in the lanes that have none. The newest window of
// `history` comes in a register, since its stores are still under way.
HWY_INLINE Vector Accepted(const Group& group, size_t position, const int32_t* history,
                           Vector newest) {
  const Tag d;
  const Vector first_word = group.first_words[position];
  const Vector second_word = group.second_words[position];
  const Vector places = hn::And(first_word, hn::Set(d, kMaxKeyBytes - 1));
  Vector before = hn::Zero(d);
  Vector window_end = hn::Set(d, static_cast<int32_t>(group.oldest_window * kLanes) - 1);
  for (size_t window = group.oldest_window; window + 1 < kWindows; ++window) {
    Vector older = hn::LoadU(d, history + window * kLanes);
    asm("" : "+v"(older.raw));  // Or the compiler would put the mask on the load.
    const Vector picked = Pick(older, places);
    before = hn::IfThenElse(hn::Gt(places, window_end), picked, before);
    window_end = hn::Add(window_end, hn::Set(d, kLanes));
  }
  before = hn::IfThenElse(hn::Gt(places, window_end), Pick(newest, places), before);
  before = hn::And(before, hn::Set(d, kNumberMask));
  const auto inside = hn::AndNot(hn::Lt(before, IntervalBound(first_word)),
                                 hn::Lt(before, IntervalBound(second_word)));
  return hn::IfThenElseZero(inside, Choice(group.lengths, first_word, second_word));
}

void Choose(const Lengths& lengths, const Matcher& block, const uint8_t* piece_lengths,
            int32_t* choices) {
  const Tag d;
  ChooseWholePieces(lengths, block, piece_lengths, choices);
  const size_t group_count = DivideUp(lengths.count, kLanes);
  Group groups[kWindows];
  for (size_t g = 0; g < group_count; ++g) {
    groups[g].lengths = hn::ShiftLeft<kNumberBits>(hn::LoadU(d, &lengths.lengths[g * kLanes]));
    const int32_t right_bytes = hn::ReduceMax(d, hn::LoadU(d, &lengths.right_bytes[g * kLanes]));
    groups[g].oldest_window = (kMaxKeyBytes - right_bytes) / kLanes;
  }

  const auto last_lane = hn::Not(hn::FirstN(d, kLanes - 1));
  Vector newest = hn::LoadU(d, choices - kLanes);
  for (size_t i = 0; i < block.positions(); i += kLanes) {
    for (size_t g = 0; g < group_count; ++g) {
      const size_t count = lengths.count - g * kLanes;
      Transpose(block, g * kLanes, count, 0, i, groups[g].first_words);
      Transpose(block, g * kLanes, count, 1, i, groups[g].second_words);
    }
    for (size_t position = 0; position < kLanes; ++position) {
      int32_t* choice = choices + i + position;
      Vector best = hn::Set(d, *choice);
      for (size_t g = 0; g < group_count; ++g) {
        best = hn::Max(best, Accepted(groups[g], position, choice - kMaxKeyBytes, newest));
      }
      best = hn::MaxOfLanes(d, best);
      *choice = hn::GetLane(best);
      newest = hn::IfThenElse(last_lane, best, hn::Slide1Down(d, newest));
    }
  }
}

}  // namespace sordino::tokenizer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::tokenizer {
namespace {

using HWY_NAMESPACE::kIntervalShift;
using HWY_NAMESPACE::kLowNumberBits;
using HWY_NAMESPACE::kPlaceBits;

HWY_EXPORT(Choose);

}  // namespace

Lengths::Lengths(const BpeModel& model, const std::vector<ForestNode>& nodes,
                 const KeyTables& tables)
    : count(tables.lengths.size()) {
  std::array<size_t, kMaxKeyBytes + 1> index_of{};
  for (size_t k = 0; k < count; ++k) {
    lengths[k] = static_cast<int32_t>(tables.lengths[k].length);
    right_bytes[k] = 1;
    index_of[tables.lengths[k].length] = k;
  }
  for (const ForestNode& node : nodes) {
    const size_t k = index_of[model.spellings[node.id].size()];
    right_bytes[k] = std::max(right_bytes[k], static_cast<int32_t>(node.right_bytes));
    has_only_whole[k] |= node.only_whole();
  }
}

uint64_t NodeRecord(const ForestNode& node, uint32_t number) {
  const uint64_t place = kMaxKeyBytes - std::max<size_t>(node.right_bytes, 1);
  const uint64_t first_word =
      node.first_accepted << kIntervalShift | number % (1 << kLowNumberBits) << kPlaceBits | place;
  const uint64_t second_word = node.accepted_end << kIntervalShift | number >> kLowNumberBits;
  return second_word << 32 | first_word;
}

void ChooseLastTokens(const Lengths& lengths, const Matcher& block, const SecretByte* piece_lengths,
                      Word* choices) {
  std::fill_n(choices, block.positions(), 0);
  HWY_DYNAMIC_DISPATCH(Choose)
  (lengths, block, ct::Raw(piece_lengths), reinterpret_cast<int32_t*>(choices));
}

}  // namespace sordino::tokenizer
#endif
