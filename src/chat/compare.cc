#include "chat/compare.h"

#include <algorithm>

#include "chat/search.h"

namespace sordino::jinja {
namespace {

using ct::Mask;

// Unsigned, and in the same order.
Secret<uint64_t> Biased(const Value& integer) {
  const auto* secret = integer.As<SecretInteger>();
  const Secret<uint64_t> bits = secret != nullptr ? Secret<uint64_t>(secret->value)
                                                  : static_cast<uint64_t>(IntegerOf(integer));
  return bits ^ (uint64_t{1} << 63);
}

Mask EqualLists(Arena& arena, const List& a, const List& b) {
  if (a.size != b.size || a.kind != b.kind) return Mask(false);
  Mask equal(true);
  for (size_t i = 0; i < a.size; ++i) equal &= Equal(arena, a[i], b[i]);
  return equal;
}

Mask EqualDicts(Arena& arena, Dict a, Dict b) {
  if (a.entries.size() != b.entries.size()) return Mask(false);
  Mask equal(true);
  for (const Entry& entry : a.entries) {
    const Entry* other = Find(arena, b.entries, entry.key);
    if (other == nullptr) return Mask(false);
    equal &= Equal(arena, entry.value, other->value);
  }
  return equal;
}

}  // namespace

bool Decide(Mask condition) { return Declassify(condition, Reveal::kTemplateCondition); }

bool IsTrue(const Value& value) {
  if (const auto* truth = value.As<bool>()) return *truth;
  if (const auto* text = value.As<Text>()) return text->size() > 0;
  if (const auto* dict = value.As<Dict>()) return !dict->entries.empty();
  if (const auto* list = value.As<List>()) {
    return list->size > 0 || list->kind == List::Kind::kGenerator;
  }
  if (const auto* secret = value.As<SecretInteger>()) return Decide(~ct::Equal(secret->value, 0));
  return value.IsNumber() ? RealOf(value) != 0 : !value.IsAbsent();
}

Mask Equal(Arena& arena, const Value& a, const Value& b) {
  const Arena::Level level(arena);
  if (a.Is<Text>() && b.Is<Text>()) return Equal(arena, *a.As<Text>(), *b.As<Text>());
  if (a.IsInteger() && b.IsInteger()) return ct::Equal(Biased(a), Biased(b));
  if (a.IsNumber() && b.IsNumber()) return Mask(RealOf(a) == RealOf(b));
  if (a.data.index() != b.data.index()) return Mask(false);
  if (a.Is<List>()) return EqualLists(arena, *a.As<List>(), *b.As<List>());
  if (a.Is<Dict>()) return EqualDicts(arena, *a.As<Dict>(), *b.As<Dict>());
  if (a.Is<Namespace>()) return Mask(a.As<Namespace>()->entries == b.As<Namespace>()->entries);
  return Mask(a.IsAbsent());
}

Mask Less(Arena& arena, const Value& a, const Value& b) {
  const Arena::Level level(arena);
  if (a.Is<Text>() && b.Is<Text>()) return Less(arena, *a.As<Text>(), *b.As<Text>());
  if (a.IsInteger() && b.IsInteger()) return ct::Less(Biased(a), Biased(b));
  if (a.IsNumber() && b.IsNumber()) return Mask(RealOf(a) < RealOf(b));
  Refuse("cannot order {} and {}", TypeName(a), TypeName(b));
}

Mask IsIn(Arena& arena, const Value& item, const Value& container) {
  if (const auto* text = container.As<Text>()) return Contains(arena, *text, TextOf(item));
  Mask found;
  if (const auto* dict = container.As<Dict>()) {
    for (const Entry& entry : dict->entries) found |= Equal(arena, item, entry.key);
  } else {
    const List list = Elements(arena, container);
    for (size_t i = 0; i < list.size; ++i) found |= Equal(arena, item, list[i]);
  }
  return found;
}

const Entry* Find(Arena& arena, std::span<const Entry> entries, const Value& key) {
  const auto* wanted = key.As<Text>();
  arena.Spend(entries.size());
  for (const Entry& entry : entries) {
    const auto* name = entry.key.As<Text>();
    if (wanted != nullptr && name != nullptr && wanted->size() != name->size()) continue;
    if (Decide(Equal(arena, entry.key, key))) return &entry;
  }
  return nullptr;
}

std::span<Entry> Merge(Arena& arena, std::span<const Entry> base, std::span<const Entry> changes) {
  const std::span<Entry> merged = arena.Allocate<Entry>(base.size() + changes.size());
  std::ranges::copy(base, merged.begin());
  size_t count = base.size();
  for (const Entry& change : changes) {
    if (const Entry* old = Find(arena, merged.first(count), change.key)) {
      merged[old - merged.data()].value = change.value;
    } else {
      merged[count++] = change;
    }
  }
  return merged.first(count);
}

void SortByKey(Arena& arena, std::span<Entry> entries, bool reverse) {
  std::ranges::stable_sort(entries, [&](const Entry& a, const Entry& b) {
    return Decide(reverse ? Less(arena, b.key, a.key) : Less(arena, a.key, b.key));
  });
}

}  // namespace sordino::jinja
