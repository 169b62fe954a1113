// Checks and repairs UTF-8 without branching on it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "oblivious/mask.h"
#include "oblivious/secret.h"

namespace sordino::ct {

inline Mask IsContinuation(SecretByte byte) { return Equal(byte & 0xC0, 0x80); }

// Reveals: the length.
Mask IsValidUtf8(SecretView text);

// Valid UTF-8 of a secret length.
struct RepairedText {
  SecretText bytes;  // Zero from `length` on.
  Secret<uint32_t> length;
  size_t max_characters = 0;  // A public bound.
};

// Turns a stream of bytes into pieces of valid UTF-8. Joined, they are what Rust's from_utf8_lossy
// gives for the whole stream: each invalid sequence becomes U+FFFD.
//
// Reveals: the size of each buffer, which alone decides the size of the result.
class Utf8Repairer {
 public:
  // Takes the first `length` bytes. An unfinished character at their end is held back for the next
  // call, unless this one is the `last`.
  RepairedText Push(SecretView padded, Secret<uint32_t> length, Mask last = Mask(false));

  // Ends the stream: U+FFFD if anything was held back, or else nothing.
  RepairedText Flush() { return Push({}, 0, Mask(true)); }

 private:
  // The unfinished character, at the end of the array, after zeros.
  std::array<SecretByte, 3> held_;
};

}  // namespace sordino::ct
