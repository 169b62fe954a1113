// Check digits, tried at every position of a text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "detect/characters.h"
#include "oblivious/secret.h"

namespace sordino::detect {

// The number of the checksum that patterns call by this name, such as "luhn16" or "iban22".
std::optional<uint32_t> FindChecksum(std::string_view name);

// A checksum reads a fixed number of ASCII digits and letters, and skips all that lies between.
//
// Reveals: the number of places.
class Checksums {
 public:
  explicit Checksums(std::span<const Character> text);

  // For each place: one if it has a digit or letter from which the checksum passes, or else zero.
  SecretText Passing(uint32_t checksum) const;

 private:
  using Words = std::vector<Secret<uint32_t>>;

  size_t size_;
  Selection symbols_;
  // Of each digit and letter, closed up:
  Words values_;   // From 0 to 35.
  Words doubled_;  // Luhn's: the digit sum of twice the value.
  Words scales_;   // Ten to the power of the value's number of digits.
};

}  // namespace sordino::detect
