// The step that every integer kernel repeats: some vectors of 32-bit words, times one word of each
// of some rows.
#if defined(SORDINO_OUTER_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SORDINO_OUTER_PRODUCT_INL_H
#undef SORDINO_OUTER_PRODUCT_INL_H
#else
#define SORDINO_OUTER_PRODUCT_INL_H
#endif

#include "model/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {

// What the words hold.
enum class Words { kUnsignedBySignedBytes, kSignedByUnsignedBytes, kShorts };

// Adds to each lane the products within its word. For bytes without VNNI, the lane is two 16-bit
// sums.
template <Words kWords>
HWY_INLINE void AddProducts(Ints column, Ints row, Ints& sums) {
  if constexpr (kWords == Words::kShorts) {
    Ints unused = hn::Zero(kI);  // On x86 the first sum takes both products.
    sums = hn::ReorderWidenMulAccumulate(kI, hn::BitCast(kI16, column), hn::BitCast(kI16, row),
                                         sums, unused);
  } else {
    if constexpr (kWords == Words::kSignedByUnsignedBytes) std::swap(column, row);
    const auto unsigned_bytes = hn::BitCast(kU8, column);
    const auto signed_bytes = hn::BitCast(kI8, row);
    if constexpr (kHasVnni) {
      sums = hn::SumOfMulQuadAccumulate(kI, unsigned_bytes, signed_bytes, sums);
    } else {
      const auto products = hn::SatWidenMulPairwiseAdd(kI16, unsigned_bytes, signed_bytes);
      sums = hn::BitCast(kI, hn::Add(hn::BitCast(kI16, sums), products));
    }
  }
  Pin(sums);
}

// Row i's word is `row_bytes` after row i - 1's.
template <Words kWords, size_t kRows, size_t kVectors>
HWY_INLINE void AddOuterProduct(const Ints (&columns)[kVectors], const void* first_row,
                                size_t row_bytes, Ints (&sums)[kRows][kVectors]) {
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) {
    const Ints word = BroadcastWord(static_cast<const char*>(first_row) + row * row_bytes);
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) AddProducts<kWords>(columns[v], word, sums[row][v]);
  }
}

// Calls run.template operator()<rows>(), for rows from 1 to kMaxRows.
template <size_t kMaxRows, typename Run>
HWY_INLINE void WithRows(size_t rows, const Run& run) {
  if (rows == kMaxRows) return run.template operator()<kMaxRows>();
  if constexpr (kMaxRows > 1) WithRows<kMaxRows - 1>(rows, run);
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
