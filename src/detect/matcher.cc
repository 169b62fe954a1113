#include "detect/matcher.h"

#include <ranges>
#include <utility>

#include "base/result.h"
#include "tokenizer/cells.h"

namespace sordino::detect {
namespace {

using ct::BitStream;

// One more position than there are bytes: the end.
BitStream StreamOf(SecretText bytes, unsigned bit) {
  bytes.emplace_back();
  return {bytes, bit};
}

BitStream Advance(BitStream positions, size_t distance) {
  for (size_t i = 0; i < distance; ++i) positions = After(std::move(positions));
  return positions;
}

BitStream Retreat(BitStream positions, size_t distance) {
  for (size_t i = 0; i < distance; ++i) positions = Before(std::move(positions));
  return positions;
}

}  // namespace

Matcher::Matcher(const PatternGraph& graph, std::span<const Character> text)
    : graph_(graph), text_(text), none_(text.size() + 1), starts_(graph.size()) {
  for (unsigned bit = 0; bit < bits_.size(); ++bit) {
    bits_[bit] = StreamOf(tokenizer::BytesOf(text, bit), 0);
  }
  all_ = After(bits_[kPresent]);
  all_.AddIf(ct::Mask(true), 0);
}

BitStream Matcher::Covered(Pattern pattern) {
  BitStream covered = none_;
  Trace(pattern, all_, all_, covered);
  return covered;
}

BitStream Matcher::Forward(Pattern pattern, BitStream from) {
  const Node& node = graph_[pattern];
  if (node.IsEmpty()) return from;
  if (node.length) return Advance(std::move(from) & Starts(pattern), *node.length);
  if (node.kind == Node::kRun) return ExtendForward(std::move(from), After(Starts(node.parts[0])));
  if (node.kind == Node::kSequence) {
    for (const Pattern part : node.parts) from = Forward(part, std::move(from));
    return from;
  }
  BitStream to = Forward(node.parts[0], from);
  for (const Pattern part : std::views::drop(node.parts, 1)) {
    to = std::move(to) | Forward(part, from);
  }
  return to;
}

BitStream Matcher::Backward(Pattern pattern, BitStream to) {
  const Node& node = graph_[pattern];
  if (node.IsEmpty()) return to;
  if (node.length) return Retreat(std::move(to), *node.length) & Starts(pattern);
  if (node.kind == Node::kRun) return ExtendBackward(std::move(to), Starts(node.parts[0]));
  if (node.kind == Node::kSequence) {
    for (const Pattern part : std::views::reverse(node.parts)) to = Backward(part, std::move(to));
    return to;
  }
  BitStream from = none_;
  for (const Pattern part : node.parts) from = std::move(from) | Backward(part, to);
  return from;
}

BitStream Matcher::Trace(Pattern pattern, const BitStream& from, BitStream to, BitStream& covered) {
  const Node& node = graph_[pattern];
  if (node.length) {
    BitStream starts = Backward(pattern, std::move(to)) & from;
    BitStream reached;
    for (size_t i = 0; i < *node.length; ++i) {
      reached = i == 0 ? starts : After(std::move(reached));
      covered = std::move(covered) | reached;
    }
    return starts;
  }
  if (node.kind == Node::kRun) {
    BitStream leads_on = Backward(pattern, std::move(to));
    covered =
        std::move(covered) | (Forward(pattern, from) & Starts(node.parts[0]) & Before(leads_on));
    return std::move(leads_on) & from;
  }
  if (node.kind == Node::kSequence) {
    std::vector<BitStream> reached = {from};
    for (size_t i = 0; i + 1 < node.parts.size(); ++i) {
      reached.push_back(Forward(node.parts[i], reached[i]));
    }
    for (size_t i = node.parts.size(); i-- > 0;) {
      to = Trace(node.parts[i], reached[i], std::move(to), covered);
    }
    return to;
  }
  BitStream starts = none_;
  for (const Pattern part : node.parts) starts = std::move(starts) | Trace(part, from, to, covered);
  return starts;
}

const BitStream& Matcher::Starts(Pattern pattern) {
  if (!starts_[pattern]) starts_[pattern] = FindStarts(pattern);
  return *starts_[pattern];
}

BitStream Matcher::FindStarts(Pattern pattern) {
  const Node& node = graph_[pattern];
  switch (node.kind) {
    case Node::kRange:
      return AtLeast(node.low) - AtLeast(node.high + 1);
    case Node::kProperty:
      return bits_[node.low];
    case Node::kSequence: {
      BitStream starts = all_;
      for (const Pattern part : std::views::reverse(node.parts)) {
        starts = Backward(part, std::move(starts));
      }
      return starts;
    }
    case Node::kChoice: {
      // The alternatives are not kept: they may be thousands of words.
      BitStream starts = none_;
      for (const Pattern part : node.parts) starts = std::move(starts) | FindStarts(part);
      return starts;
    }
    case Node::kAhead:
      return Backward(node.parts[0], all_);
    case Node::kBehind:
      return Forward(node.parts[0], all_);
    case Node::kNot:
      return all_ - Starts(node.parts[0]);
    case Node::kChecksum:
      if (!checksums_) checksums_.emplace(text_);
      return StreamOf(checksums_->Passing(node.low), 0);
    case Node::kRun:
      break;
  }
  BrokenInvariant(std::source_location::current());
}

const BitStream& Matcher::AtLeast(uint32_t code_point) {
  const auto [entry, is_new] = at_least_.try_emplace(code_point, bits_[kPresent]);
  BitStream& found = entry->second;
  // From the lowest bit up, so that the highest bit that differs decides.
  for (unsigned bit = 0; is_new && bit < kCodePointBits; ++bit) {
    found = code_point >> bit & 1 ? std::move(found) & bits_[bit] : std::move(found) | bits_[bit];
  }
  return found;
}

}  // namespace sordino::detect
