#include <algorithm>
#include <charconv>
#include <string>

#include "chat/builtins.h"
#include "chat/characters.h"
#include "chat/compare.h"
#include "chat/print.h"
#include "chat/search.h"

namespace sordino::jinja {
namespace {

// Past the end of every string and list.
constexpr int64_t kFar = INT32_MAX;

bool IsDictMethod(const Value& key) {
  constexpr std::string_view kNames[] = {"copy", "get", "items", "keys", "values"};
  const auto* text = key.As<Text>();
  if (text == nullptr || !text->is_public || text->size() > kNames[4].size()) return false;
  return std::ranges::binary_search(kNames, Spelling(*text));
}

Value LoopField(const Loop& loop, std::string_view name) {
  const auto index = static_cast<int64_t>(loop.index);
  const int64_t length = loop.items->size;
  if (name == "first") return {index == 0};
  if (name == "last") return {index + 1 == length};
  if (name == "index0") return {index};
  if (name == "index") return {index + 1};
  if (name == "revindex0") return {length - index - 1};
  if (name == "revindex") return {length - index};
  if (name == "length") return {length};
  if (name == "previtem" && index > 0) return (*loop.items)[index - 1];
  if (name == "nextitem" && index + 1 < length) return (*loop.items)[index + 1];
  return {};
}

Value Item(Arena& arena, const Value& subject, const Value& key) {
  if (subject.Is<Undefined>()) Refuse("it looks inside an undefined value");
  if (const auto* dict = subject.As<Dict>()) {
    if (const Entry* entry = Find(arena, dict->entries, key)) return entry->value;
    return IsDictMethod(key) ? Value{Function()} : Value();
  }
  if (const auto* space = subject.As<Namespace>()) {
    const Entry* entry = Find(arena, *space->entries, key);
    return entry != nullptr ? entry->value : Value();
  }
  if (const auto* loop = subject.As<Loop>()) return LoopField(*loop, Spelling(TextOf(key)));
  if (!key.IsInteger()) return {};
  const int64_t index = std::clamp(IntegerOf(key), -kFar, kFar);
  if (const auto* list = subject.As<List>()) {
    const int64_t place = index < 0 ? index + list->size : index;
    if (place >= 0 && place < list->size) return (*list)[place];
  } else if (const auto* text = subject.As<Text>()) {
    const Text character = Slice(arena, *text, index, index == -1 ? kFar : index + 1);
    if (character.size() > 0) return {character};
  }
  return {};
}

// Jinja tries attributes first for `a.b`, so `schema.items` is a method whatever the keys are.
Value Attribute(const Call& call) {
  if (call[0].Is<Dict>() && IsDictMethod(call[1])) return {Function()};
  return Item(call.arena, call[0], call[1]);
}

// What `map(attribute=...)` makes of one element.
Value Mapped(const Call& call) {
  const Value found = FollowPath(call.arena, call[0], call[1]);
  return found.Is<Undefined>() && !call[2].IsAbsent() ? call[2] : found;
}

int64_t Bound(const Value& bound, int64_t usual) {
  return bound.Is<None>() ? usual : std::clamp(IntegerOf(bound), -kFar, kFar);
}

List SliceList(List list, int64_t start, int64_t stop, int64_t step) {
  const int64_t size = list.size, lowest = step > 0 ? 0 : -1;
  start = std::clamp(start < 0 ? start + size : start, lowest, lowest + size);
  stop = std::clamp(stop < 0 ? stop + size : stop, lowest, lowest + size);
  const int64_t count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
  list.size = static_cast<uint32_t>(std::max<int64_t>(count, 0));
  if (count > 0) list.first += start * list.stride;
  list.stride = count > 1 ? list.stride * step : 1;
  return list;
}

Value SliceOf(const Call& call) {
  const int64_t step = Bound(call[3], 1);
  if (step == 0) Refuse("a slice has a step of zero");
  const int64_t start = Bound(call[1], step > 0 ? 0 : kFar);
  const int64_t stop = Bound(call[2], step > 0 ? kFar : -kFar);
  if (!call[0].Is<Text, List>()) Refuse("cannot slice {}", TypeName(call[0]));
  if (call[0].Is<Text>() && step == 1) return {Slice(call.arena, TextOf(call[0]), start, stop)};
  const List list = SliceList(Elements(call.arena, call[0]), start, stop, step);
  return call[0].Is<List>() ? Value{list} : Value{Join(call.arena, list, {})};
}

constexpr Builtin kAccessors[] = {
    {"attribute", {}, Attribute},
    {"item", {}, [](const Call& c) { return Item(c.arena, c[0], c[1]); }},
    {"map", {"attribute", "default"}, Mapped},
    {"slice", {}, SliceOf},
};

}  // namespace

Builtins Accessors() { return kAccessors; }

Value FollowPath(Arena& arena, Value value, const Value& path) {
  if (path.IsAbsent()) return value;
  if (!path.Is<Text>()) return Item(arena, value, path);
  const Cell dot = MakeCell('.', Origin::kTemplate);
  for (const Text part : Split(arena, TextOf(path), {{&dot, 1}, true}, UINT32_MAX)) {
    const std::string name = Spelling(part);
    int64_t index = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
    value = Item(arena, value, error == std::errc() && *end == '\0' ? Value{index} : Value{part});
  }
  return value;
}

}  // namespace sordino::jinja
