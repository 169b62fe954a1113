// Compiled patterns: a graph of a few kinds of node, in which equal parts are stored once.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "detect/characters.h"

namespace sordino::detect {

// An index into a PatternGraph.
using Pattern = uint32_t;

struct Node {
  enum Kind {
    kRange,     // A character from `low` to `high`.
    kProperty,  // A character with the Property `low`.
    kSequence,  // The parts in turn.
    kChoice,    // One of the parts.
    kRun,       // Any number of the part, which is one character long.
    // The rest match no characters.
    kAhead,    // Where a match of the part starts.
    kBehind,   // Where a match of the part ends.
    kNot,      // Where the part, which matches no characters, does not match.
    kChecksum  // Where the checksum `low` passes.
  };

  Kind kind;
  std::vector<Pattern> parts = {};
  uint32_t low = 0, high = 0;

  // What follows from those:
  std::optional<size_t> length = 0;  // Of every match, if they are all equally long.
  size_t steps = 1;                  // The nodes that a pass over it visits.

  bool IsEmpty() const { return kind == kSequence && parts.empty(); }
  auto operator<=>(const Node&) const = default;
};

class PatternGraph {
 public:
  const Node& operator[](Pattern pattern) const { return nodes_[pattern]; }
  size_t size() const { return nodes_.size(); }

  Pattern Range(uint32_t low, uint32_t high);
  Pattern With(Property property);
  Pattern Checksum(uint32_t checksum);
  Pattern Sequence(std::vector<Pattern> parts);
  Pattern Choice(const std::vector<Pattern>& parts);
  // A kRun, kAhead, kBehind or kNot.
  Pattern Wrap(Node::Kind kind, Pattern part);

  // Any character that `part`, which is one character long, does not match.
  Pattern Except(Pattern part);
  // \b
  Pattern WordBorder();

 private:
  Pattern Join(Node::Kind kind, std::vector<Pattern> parts);
  Pattern Add(const Node& node);

  std::vector<Node> nodes_;
  std::map<Node, Pattern> known_;
};

}  // namespace sordino::detect
