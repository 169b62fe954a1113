#include "chat/value.h"

#include <algorithm>
#include <array>

#include "chat/characters.h"

namespace sordino::jinja {
namespace {

template <typename T>
T Expect(const Value& value) {
  if (!value.Is<T>()) Refuse("expected {}, not {}", TypeName({T()}), TypeName(value));
  return *value.As<T>();
}

}  // namespace

std::string_view TypeName(const Value& value) {
  constexpr std::array<std::string_view, std::variant_size_v<decltype(value.data)>> kNames = {
      "an undefined value", "none",   "a boolean", "an integer",  "an integer", "a float",
      "a string",           "a list", "a mapping", "a namespace", "a loop",     "a macro",
      "a function"};
  return kNames[value.data.index()];
}

int64_t IntegerOf(const Value& value) {
  if (const auto* truth = value.As<bool>()) return *truth ? 1 : 0;
  // A number that the template computes with is a parameter, like any lone number of the request.
  if (const auto* secret = value.As<SecretInteger>()) {
    return Declassify(secret->value, Reveal::kParameter);
  }
  return Expect<int64_t>(value);
}

double RealOf(const Value& value) {
  return value.IsInteger() ? static_cast<double>(IntegerOf(value)) : Expect<double>(value);
}

Text TextOf(const Value& value) { return Expect<Text>(value); }

Dict DictOf(const Value& value) { return Expect<Dict>(value); }

List ListOver(std::span<const Value> items, List::Kind kind) {
  return {.items = items.data(), .size = static_cast<uint32_t>(items.size()), .kind = kind};
}

List MakeList(Arena& arena, std::span<const Value> items, List::Kind kind) {
  return ListOver(arena.Copy(items), kind);
}

List MakeList(Arena& arena, std::span<const Text> texts) {
  const std::span<Value> items = arena.Allocate<Value>(texts.size());
  for (size_t i = 0; i < items.size(); ++i) items[i] = {texts[i]};
  return ListOver(items);
}

List Elements(Arena& arena, const Value& value) {
  if (value.Is<Undefined>()) return {};
  if (const auto* text = value.As<Text>()) return MakeList(arena, SplitCharacters(arena, *text));
  if (const auto* dict = value.As<Dict>()) return Column(arena, dict->entries, &Entry::key);
  return Expect<List>(value);
}

std::span<const Value> Contiguous(Arena& arena, const List& list) {
  if (list.items != nullptr && list.stride == 1) return {list.items + list.first, list.size};
  const std::span<Value> items = arena.Allocate<Value>(list.size);
  for (size_t i = 0; i < items.size(); ++i) items[i] = list[i];
  return items;
}

List Column(Arena& arena, std::span<const Entry> entries, Value Entry::* column) {
  const std::span<Value> values = arena.Allocate<Value>(entries.size());
  std::ranges::transform(entries, values.begin(), column);
  return ListOver(values);
}

List Pairs(Arena& arena, Dict dict) {
  const std::span<Value> pairs = arena.Allocate<Value>(dict.entries.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    const std::array<Value, 2> pair = {dict.entries[i].key, dict.entries[i].value};
    pairs[i] = {MakeList(arena, pair, List::Kind::kTuple)};
  }
  return ListOver(pairs);
}

}  // namespace sordino::jinja
