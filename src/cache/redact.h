// From labelled bytes to passages whose tokens tell nothing of what is masked (promise T3).
#pragma once

#include <span>
#include <vector>

#include "cache/passage.h"
#include "tokenizer/encoder.h"

namespace sordino {

// Bytes of a prompt that one audience may reuse.
struct OfferedRange {
  size_t first;
  size_t end;
  Audience audience;
};

// A passage for each range that has a unit. The ranges are in order, with bytes between them.
// `labels` is not zero at the bytes to mask. A mask grows over its words and the white space around
// them, and a range loses its last word, until no token that is left can depend on hidden text.
//
// Reveals: which tokens are in passages, which are masked, and the units' borders.
std::vector<Passage> Redact(SecretView text, const Encoding& encoding,
                            std::span<const OfferedRange> ranges, SecretView labels,
                            Token placeholder);

}  // namespace sordino
