#include <algorithm>

#include "chat/builtins.h"
#include "chat/characters.h"
#include "chat/compare.h"
#include "chat/print.h"
#include "chat/search.h"

namespace sordino::jinja {
namespace {

// A negative or absent count means no limit.
uint32_t MaxCount(const Value& count) {
  const int64_t wanted = count.IsAbsent() ? -1 : IntegerOf(count);
  return static_cast<uint32_t>(wanted < 0 ? UINT32_MAX : std::min<int64_t>(wanted, UINT32_MAX));
}

template <Ends kEnds>
Value Stripped(const Call& call) {
  const auto set = call[1].IsAbsent() ? std::nullopt : std::optional(TextOf(call[1]));
  return {Strip(call.arena, TextOf(call[0]), kEnds, set)};
}

template <Case kWanted>
Value InCase(const Call& call) {
  return {ChangeCase(call.arena, TextOf(call[0]), kWanted)};
}

template <Ends kEnd>
Value HasAffix(const Call& call) {
  const Text text = TextOf(call[0]);
  const List affixes = call[1].Is<List>() ? *call[1].As<List>() : ListOver({&call[1], 1});
  call.arena.Spend(affixes.size);
  ct::Mask found;
  for (size_t i = 0; i < affixes.size; ++i) {
    const Text affix = TextOf(affixes[i]);
    if (affix.size() > text.size()) continue;
    const size_t start = kEnd == Ends::kLeft ? 0 : text.size() - affix.size();
    found |= Equal(call.arena, text.Part(start, affix.size()), affix);
  }
  return {Decide(found)};
}

Value Pieces(const Call& call) {
  const Text text = TextOf(call[0]);
  const uint32_t max_cuts = MaxCount(call[2]);
  return {MakeList(call.arena, call[1].IsAbsent()
                                   ? SplitWords(call.arena, text, max_cuts)
                                   : Split(call.arena, text, TextOf(call[1]), max_cuts))};
}

Value Replaced(const Call& call) {
  return {
      Replace(call.arena, TextOf(call[0]), TextOf(call[1]), TextOf(call[2]), MaxCount(call[3]))};
}

Value Get(const Call& call) {
  if (const Entry* entry = Find(call.arena, DictOf(call[0]).entries, call[1])) return entry->value;
  return call[2].Is<Undefined>() ? Value{None()} : call[2];
}

Value Values(const Call& call) {
  return {Column(call.arena, DictOf(call[0]).entries, &Entry::value)};
}

constexpr Builtin kMethods[] = {
    {"strip", {"chars"}, Stripped<Ends::kBoth>},
    {"lstrip", {"chars"}, Stripped<Ends::kLeft>},
    {"rstrip", {"chars"}, Stripped<Ends::kRight>},
    {"lower", {}, InCase<Case::kLower>},
    {"upper", {}, InCase<Case::kUpper>},
    {"capitalize", {}, InCase<Case::kCapitalized>},
    {"startswith", {"prefix"}, HasAffix<Ends::kLeft>},
    {"endswith", {"suffix"}, HasAffix<Ends::kRight>},
    {"split", {"sep", "maxsplit"}, Pieces},
    {"replace", {"old", "new", "count"}, Replaced},
    {"join",
     {"iterable"},
     [](const Call& c) -> Value { return {Join(c.arena, Elements(c.arena, c[1]), TextOf(c[0]))}; }},
    {"get", {"key", "default"}, Get},
    {"items", {}, [](const Call& c) -> Value { return {Pairs(c.arena, DictOf(c[0]))}; }},
    {"keys", {}, [](const Call& c) -> Value { return {Elements(c.arena, {DictOf(c[0])})}; }},
    {"values", {}, Values},
};

}  // namespace

Builtins Methods() { return kMethods; }

}  // namespace sordino::jinja
