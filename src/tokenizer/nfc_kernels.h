// The two steps of NFC that work on decomposed text: canonical ordering and composition.
#pragma once

#include <cstddef>
#include <span>

#include "tokenizer/cells.h"
#include "tokenizer/nfc_tables.h"

namespace sordino::tokenizer {

// UAX 15's stream-safe text has runs of at most 30.
constexpr size_t kMaxSortedMarks = 32;

// Sorts each run of combining marks by class. `parts` are as in nfc_tables.h.
//
// Reveals: their number.
void SortMarks(Words& parts);

// Puts each composite in the place of its starter, and makes the parts that it took in zero.
//
// Reveals: their number.
void ComposeParts(const NfcTables& tables, std::span<Word> parts);

}  // namespace sordino::tokenizer
