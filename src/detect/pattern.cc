#include "detect/pattern.h"

#include <algorithm>
#include <utility>

namespace sordino::detect {

Pattern PatternGraph::Range(uint32_t low, uint32_t high) {
  return Add({.kind = Node::kRange, .low = low, .high = high, .length = 1});
}

Pattern PatternGraph::With(Property property) {
  return Add({.kind = Node::kProperty, .low = property, .length = 1});
}

Pattern PatternGraph::Checksum(uint32_t checksum) {
  return Add({.kind = Node::kChecksum, .low = checksum});
}

Pattern PatternGraph::Sequence(std::vector<Pattern> parts) {
  return Join(Node::kSequence, std::move(parts));
}

Pattern PatternGraph::Choice(const std::vector<Pattern>& parts) {
  // Equally long alternatives become one, whose matches the matcher then finds once.
  std::map<size_t, std::vector<Pattern>> by_length;
  std::vector<Pattern> groups;
  for (const Pattern part : parts) {
    const std::optional<size_t> length = nodes_[part].length;
    (length ? by_length[*length] : groups).push_back(part);
  }
  for (auto& [length, group] : by_length) groups.push_back(Join(Node::kChoice, std::move(group)));
  return Join(Node::kChoice, std::move(groups));
}

Pattern PatternGraph::Wrap(Node::Kind kind, Pattern part) {
  Node node{.kind = kind, .parts = {part}, .steps = nodes_[part].steps + 1};
  if (kind == Node::kRun) node.length.reset();
  return Add(node);
}

Pattern PatternGraph::Except(Pattern part) {
  return Sequence({Wrap(Node::kNot, Wrap(Node::kAhead, part)), With(kPresent)});
}

Pattern PatternGraph::WordBorder() {
  const Pattern before = Wrap(Node::kBehind, With(kWord));
  const Pattern after = Wrap(Node::kAhead, With(kWord));
  return Choice(
      {Sequence({before, Wrap(Node::kNot, after)}), Sequence({Wrap(Node::kNot, before), after})});
}

Pattern PatternGraph::Join(Node::Kind kind, std::vector<Pattern> parts) {
  if (parts.size() == 1) return parts[0];
  Node node{.kind = kind, .parts = std::move(parts)};
  if (kind == Node::kChoice) node.length = nodes_[node.parts.at(0)].length;
  size_t most_steps = 1;
  for (const Pattern part : node.parts) {
    const std::optional<size_t> length = nodes_[part].length;
    if (kind == Node::kSequence && node.length && length) {
      *node.length += *length;
    } else if (kind == Node::kSequence || node.length != length) {
      node.length.reset();
    }
    node.steps += nodes_[part].steps;
    most_steps = std::max(most_steps, nodes_[part].steps);
  }
  // A class of characters is worked out once, however often it is used.
  if (kind == Node::kChoice && node.length == 1) node.steps = most_steps;
  return Add(node);
}

Pattern PatternGraph::Add(const Node& node) {
  const auto [entry, is_new] = known_.try_emplace(node, nodes_.size());
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

}  // namespace sordino::detect
