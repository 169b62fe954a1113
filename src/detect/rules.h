// Patterns, each with the label that it gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "detect/characters.h"
#include "detect/pattern.h"

namespace sordino::detect {

// Long text is read in overlapping windows, which bounds memory. A match of up to this many
// characters, with all that it looks at, is found wherever it lies.
constexpr size_t kMaxMatchCharacters = 8192;
constexpr size_t kWindowCharacters = 16 * kMaxMatchCharacters;

struct Rules {
  struct Rule {
    Pattern pattern;
    uint8_t label;
  };

  // For each character, the label of the first rule that covers it, or zero.
  //
  // Reveals: the number of places.
  SecretText Label(std::span<const Character> text) const;

  PatternGraph graph;
  std::vector<Rule> list;
};

}  // namespace sordino::detect
