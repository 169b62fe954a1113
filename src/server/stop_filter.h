// Cuts a stream of bytes at its first stop string, by masks.
#pragma once

#include <vector>

#include "oblivious/mask.h"
#include "oblivious/secret.h"
#include "tokenizer/detokenizer.h"

namespace sordino {

// Reveals: the lengths of the stop strings and of the buffers, which alone decide the size of a
// result.
class StopFilter {
 public:
  struct Passed {
    PaddedText text;
    ct::Mask stopped;  // The text ends where a stop string began. Push nothing more.
    Secret<uint32_t> taken =
        {};  // If so, the piece's bytes up to where the first stop string would end.
  };

  // None of `stops` is empty.
  explicit StopFilter(std::vector<SecretText> stops);

  // An ending that a stop string begins with is held back for the next call, unless this one is
  // the `last`. Of several stop strings that one piece completes, the earliest to begin counts.
  Passed Push(const PaddedText& piece, bool last);

  // What follows the stop string in the piece that completed it. For a filter that has only one.
  static PaddedText Rest(PaddedText piece, const Passed& passed);

 private:
  std::vector<SecretText> stops_;
  SecretText held_;  // Its last `held_length_` bytes count.
  Secret<uint32_t> held_length_;
};

}  // namespace sordino
