// The detokenizer's table, in which the back ends differ.
#pragma once

#include <memory>
#include <span>

#include "tokenizer/cells.h"
#include "tokenizer/definition.h"

namespace sordino::tokenizer {

struct Spelled {
  Words lengths;
  SecretText is_special;
  SecretText bytes;  // [tokens][max_bytes]. Past a token's length they are arbitrary.
};

// Thread-safe.
class Spellings {
 public:
  virtual ~Spellings() = default;

  // Each id is in the vocabulary. Reveals: their number.
  virtual Spelled LookUp(std::span<const Token> tokens) const = 0;
};

// No entry is longer than `max_bytes`.
std::unique_ptr<Spellings> NewScanSpellings(const DecoderDefinition& definition, size_t max_bytes);
// On two replicas, one serving while the other is rebuilt.
std::unique_ptr<Spellings> NewOramSpellings(const DecoderDefinition& definition, size_t max_bytes);

}  // namespace sordino::tokenizer
