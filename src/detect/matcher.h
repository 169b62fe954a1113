// Runs patterns over bit streams, 64 positions of the text at a time.
//
// Position i is the place just before character i. A pattern takes one set of positions to the
// next: all its matches advance together, so there is no backtracking, and the work depends only on
// the pattern and the length of the text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "detect/characters.h"
#include "detect/checksums.h"
#include "detect/pattern.h"
#include "oblivious/bit_stream.h"

namespace sordino::detect {

// The graph and the text must outlive it.
//
// Reveals: the number of places in the text.
class Matcher {
 public:
  Matcher(const PatternGraph& graph, std::span<const Character> text);

  // The characters that lie in any match.
  ct::BitStream Covered(Pattern pattern);

 private:
  // Where the matches that start at `from` end, and where those that end at `to` start.
  ct::BitStream Forward(Pattern pattern, ct::BitStream from);
  ct::BitStream Backward(Pattern pattern, ct::BitStream to);
  // Adds the matches from `from` to `to` to `covered`, and returns where they start.
  ct::BitStream Trace(Pattern pattern, const ct::BitStream& from, ct::BitStream to,
                      ct::BitStream& covered);

  // Where the matches of a pattern of fixed length start. The first keeps its result.
  const ct::BitStream& Starts(Pattern pattern);
  ct::BitStream FindStarts(Pattern pattern);
  // The characters whose code point is at least this.
  const ct::BitStream& AtLeast(uint32_t code_point);

  const PatternGraph& graph_;
  std::span<const Character> text_;
  std::array<ct::BitStream, kWord + 1> bits_;  // Of the characters.
  ct::BitStream none_;
  ct::BitStream all_;  // The text's end too.
  std::vector<std::optional<ct::BitStream>> starts_;
  std::map<uint32_t, ct::BitStream> at_least_;
  std::optional<Checksums> checksums_;
};

}  // namespace sordino::detect
