// The last stage of encoding, in which the back ends differ.
#pragma once

#include "tokenizer/cells.h"
#include "tokenizer/encoder.h"

namespace sordino::tokenizer {

// Thread-safe.
class Merger {
 public:
  virtual ~Merger() = default;

  virtual size_t table_bytes() const = 0;

  // Replaces the cells by the ids of their tokens, added ones included. A token's origin is that of
  // its first byte. Every byte has a token. `on_chunk` may be empty.
  virtual void Encode(Text& text, const Encoder::OnChunk& on_chunk) const = 0;
};

}  // namespace sordino::tokenizer
