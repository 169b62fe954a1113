#include "detect/pattern_parser.h"

#include <utf8proc.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "detect/checksums.h"

namespace sordino::detect {
namespace {

constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxCount = 1000;
constexpr size_t kMaxPhraseCharacters = 256;

Result<std::u32string> Decode(std::string_view text) {
  std::u32string decoded;
  while (!text.empty()) {
    int32_t code_point = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                        static_cast<utf8proc_ssize_t>(text.size()), &code_point);
    if (bytes < 0) return Fail("at character {}: not valid UTF-8", decoded.size() + 1);
    decoded += static_cast<char32_t>(code_point);
    text.remove_prefix(bytes);
  }
  return decoded;
}

bool Has(char32_t c, Property property) {
  return PropertiesOf(static_cast<int32_t>(c)) >> property & 1;
}

Pattern RangeOf(char32_t low, char32_t high, bool either_case, PatternGraph& graph) {
  std::set<uint32_t> others;
  for (auto c = static_cast<int32_t>(low); either_case && std::cmp_less_equal(c, +high); ++c) {
    for (const uint32_t other : {utf8proc_tolower(c), utf8proc_toupper(c)}) {
      if (other < low || other > high) others.insert(other);
    }
  }
  std::vector<Pattern> ranges = {graph.Range(low, high)};
  for (const uint32_t first : others) {
    if (others.contains(first - 1)) continue;
    uint32_t last = first;
    while (others.contains(last + 1)) ++last;
    ranges.push_back(graph.Range(first, last));
  }
  return graph.Choice(ranges);
}

class Parser {
 public:
  Parser(std::u32string_view text, PatternGraph& graph, const Definitions& definitions,
         size_t max_steps)
      : text_(text), graph_(graph), definitions_(definitions), max_steps_(max_steps) {}

  Result<Pattern> Parse() {
    SORDINO_ASSIGN(const Pattern pattern, Alternatives());
    if (!AtEnd()) return At(place_, "this ) closes nothing");
    return pattern;
  }

 private:
  static Error At(size_t place, std::string_view cause) {
    return Fail("at character {}: {}", place + 1, cause);
  }

  bool AtEnd() const { return place_ == text_.size(); }
  bool NextIsOneOf(std::u32string_view set) const {
    return !AtEnd() && set.find(text_[place_]) != std::u32string_view::npos;
  }
  bool Take(std::u32string_view word) {
    if (!text_.substr(place_).starts_with(word)) return false;
    place_ += word.size();
    return true;
  }

  // Up to `closing`, which it takes too. Empty if there is none.
  std::string TakeName(char32_t closing) {
    const size_t end = text_.find(closing, place_);
    if (end == std::u32string_view::npos) return "";
    std::string name;
    for (; place_ < end; ++place_) name += static_cast<char>(std::min(text_[place_], U'\x7f'));
    ++place_;
    return name;
  }

  std::optional<size_t> TakeCount() {
    std::optional<size_t> count;
    while (NextIsOneOf(U"0123456789")) {
      count = std::min(count.value_or(0) * 10 + (text_[place_++] - '0'), kMaxCount + 1);
    }
    return count;
  }

  Status CheckSize(size_t steps, size_t place) const {
    if (steps <= max_steps_) return {};
    return At(place, fmt::format("too large: over {} steps, with repeats written out", max_steps_));
  }

  Result<Pattern> Alternatives() {
    std::vector<Pattern> alternatives;
    size_t steps = 0;
    do {
      std::vector<Pattern> items;
      while (!AtEnd() && !NextIsOneOf(U"|)")) {
        const size_t start = place_;
        SORDINO_ASSIGN(const Pattern atom, Atom());
        SORDINO_ASSIGN(const Pattern item, Repeated(atom));
        SORDINO_TRY(CheckSize(steps += graph_[item].steps, start));
        items.push_back(item);
      }
      alternatives.push_back(graph_.Sequence(std::move(items)));
    } while (Take(U"|"));
    return graph_.Choice(alternatives);
  }

  Result<Pattern> Repeated(Pattern atom) {
    const size_t start = place_;
    std::optional<size_t> least = 0;
    std::optional<size_t> most;
    if (Take(U"{")) {
      least = TakeCount();
      most = Take(U",") ? TakeCount() : least;
      if (!least || !Take(U"}")) return At(start, R"(expected {n}, {n,} or {n,m}, or else \{)");
    } else if (Take(U"+")) {
      least = 1;
    } else if (Take(U"?")) {
      most = 1;
    } else if (!Take(U"*")) {
      return atom;
    }
    if (NextIsOneOf(U"?+")) return At(place_, "lazy and possessive repeats are not supported");
    if (most && most < least) return At(start, "the bounds are in the wrong order");
    if (most.value_or(*least) > kMaxCount) {
      return At(start, fmt::format("too large: a count is at most {}", kMaxCount));
    }
    if (!most && graph_[atom].length != 1) {
      return At(start, "only one character can repeat without end; give a bound, such as {1,8}");
    }
    std::vector<Pattern> copies(*least, atom);
    if (most) {
      copies.resize(*most, graph_.Choice({atom, graph_.Sequence({})}));
    } else {
      copies.push_back(graph_.Wrap(Node::kRun, atom));
    }
    return graph_.Sequence(std::move(copies));
  }

  Result<Pattern> Atom() {
    const auto line_end = [&](Node::Kind side) {
      const Pattern newline = graph_.Choice({graph_.Range('\n', '\n'), graph_.Range('\r', '\r')});
      return graph_.Wrap(Node::kNot, graph_.Wrap(side, graph_.Except(newline)));
    };
    if (NextIsOneOf(U"*+?{")) return At(place_, "there is nothing to repeat");
    if (NextIsOneOf(U"(")) return Group();
    if (NextIsOneOf(U"[")) return Class();
    if (Take(U".")) return graph_.Except(graph_.Range('\n', '\n'));
    if (Take(U"^")) return line_end(Node::kBehind);
    if (Take(U"$")) return line_end(Node::kAhead);
    if (Take(UR"(\b)")) return graph_.WordBorder();
    if (Take(UR"(\B)")) return graph_.Wrap(Node::kNot, graph_.WordBorder());
    return ClassItem(false);
  }

  Result<Pattern> Group() {
    const size_t start = place_++;
    if (Take(U"?i)")) {
      either_case_ = true;
      return graph_.Sequence({});
    }
    if (Take(U"?&")) {
      const std::string name = TakeName(')');
      if (const auto found = definitions_.find(name); found != definitions_.end()) {
        return found->second;
      }
      if (const auto checksum = FindChecksum(name)) return graph_.Checksum(*checksum);
      return At(start, fmt::format("there is no checksum named {:?}", name));
    }

    const bool outer_case = either_case_;
    const bool is_negated = Take(U"?!") || Take(U"?<!");
    const bool is_look = is_negated || Take(U"?=") || Take(U"?<=");
    const bool is_behind = is_look && text_[place_ - 2] == '<';
    if (!is_look && Take(U"?i:")) {
      either_case_ = true;
    } else if (!is_look && !Take(U"?:") && NextIsOneOf(U"?")) {
      return At(start, "this kind of group is not supported");
    }
    if (++depth_ > kMaxDepth) return At(start, fmt::format("groups nest over {} deep", kMaxDepth));
    SORDINO_ASSIGN(Pattern inner, Alternatives());
    if (!Take(U")")) return At(start, "this ( is never closed");
    --depth_;
    either_case_ = outer_case;
    if (is_look) inner = graph_.Wrap(is_behind ? Node::kBehind : Node::kAhead, inner);
    return is_negated ? graph_.Wrap(Node::kNot, inner) : inner;
  }

  Result<Pattern> Class() {
    const size_t start = place_++;
    const bool is_negated = Take(U"^");
    std::vector<Pattern> items;
    while (items.empty() || !Take(U"]")) {
      if (AtEnd()) return At(start, "this [ is never closed");
      if (Take(U"[:")) return At(place_ - 2, "POSIX classes are not supported");
      SORDINO_ASSIGN(const Pattern item, ClassItem(true));
      items.push_back(item);
    }
    return is_negated ? graph_.Except(graph_.Choice(items)) : graph_.Choice(items);
  }

  // A named class, a character, or in brackets a range.
  Result<Pattern> ClassItem(bool in_brackets) {
    static constexpr std::pair<std::u32string_view, Property> kNamed[] = {
        {U"w", kWord},      {U"s", kSpace},   {U"p{L}", kLetter}, {U"p{Lu}", kUpper},
        {U"p{Ll}", kLower}, {U"p{M}", kMark}, {U"p{N}", kNumber}};
    if (Take(UR"(\d)")) return graph_.Range('0', '9');
    if (Take(UR"(\D)")) return graph_.Except(graph_.Range('0', '9'));
    for (const auto& [name, property] : kNamed) {
      std::u32string escape = U"\\" + std::u32string(name);
      if (Take(escape)) return graph_.With(property);
      escape[1] -= 'a' - 'A';
      if (Take(escape)) return graph_.Except(graph_.With(property));
    }

    const size_t start = place_;
    SORDINO_ASSIGN(const char32_t low, Literal());
    char32_t high = low;
    if (in_brackets && place_ + 1 < text_.size() && text_[place_ + 1] != ']' && Take(U"-")) {
      SORDINO_ASSIGN(high, Literal());
      if (high < low) return At(start, "this range is in the wrong order");
    }
    return RangeOf(low, high, either_case_, graph_);
  }

  Result<char32_t> Literal() {
    const size_t start = place_;
    if (!Take(U"\\")) return text_[place_++];
    if (Take(U"n")) return U'\n';
    if (Take(U"r")) return U'\r';
    if (Take(U"t")) return U'\t';
    if (NextIsOneOf(U"xu")) {
      const size_t digits = text_[place_++] == 'x' ? 2 : 4;
      std::string hex;
      while (hex.size() < digits && NextIsOneOf(U"0123456789abcdefABCDEF")) {
        hex += static_cast<char>(text_[place_++]);
      }
      if (hex.size() < digits) return At(start, fmt::format("expected {} hex digits", digits));
      return static_cast<char32_t>(std::stoul(hex, nullptr, 16));
    }
    if (AtEnd() || Has(text_[place_], kLetter) || Has(text_[place_], kNumber)) {
      return At(start, "this escape is not supported");
    }
    return text_[place_++];
  }

  std::u32string_view text_;
  PatternGraph& graph_;
  const Definitions& definitions_;
  size_t max_steps_;
  size_t place_ = 0;
  size_t depth_ = 0;
  bool either_case_ = false;
};

}  // namespace

Result<Pattern> ParsePattern(std::string_view text, PatternGraph& graph,
                             const Definitions& definitions, size_t max_steps) {
  SORDINO_ASSIGN(const std::u32string decoded, Decode(text));
  if (decoded.size() > kMaxPatternCharacters) {
    return Fail("at character {}: too large: over {} characters", kMaxPatternCharacters + 1,
                kMaxPatternCharacters);
  }
  return Parser(decoded, graph, definitions, max_steps).Parse();
}

Result<Pattern> ParsePhrase(std::string_view phrase, PatternGraph& graph) {
  SORDINO_ASSIGN(const std::u32string text, Decode(phrase));
  const auto is_space = [](char32_t c) { return Has(c, kSpace); };
  const auto first = std::ranges::find_if_not(text, is_space);
  const auto end = std::find_if_not(text.rbegin(), text.rend(), is_space).base();
  if (first == text.end()) return Fail("it is blank");
  if (text.size() > kMaxPhraseCharacters) {
    return Fail("it is over {} characters", kMaxPhraseCharacters);
  }

  std::vector<Pattern> items;
  if (Has(*first, kWord)) items.push_back(graph.WordBorder());
  for (auto c = first; c != end; ++c) {
    if (!is_space(*c)) {
      items.push_back(RangeOf(*c, *c, true, graph));
    } else if (!is_space(c[-1])) {
      items.insert(items.end(), {graph.With(kSpace), graph.Wrap(Node::kRun, graph.With(kSpace))});
    }
  }
  if (Has(end[-1], kWord)) items.push_back(graph.WordBorder());
  return graph.Sequence(std::move(items));
}

}  // namespace sordino::detect
