// Conditions on values.
#pragma once

#include <span>

#include "chat/value.h"

namespace sordino::jinja {

// Reveals: the bit. Every condition on content passes through here.
bool Decide(ct::Mask condition);

// Reveals: the answer.
bool IsTrue(const Value& value);

// Reveals: structure and lengths; for mappings, also which keys are equal.
ct::Mask Equal(Arena& arena, const Value& a, const Value& b);
ct::Mask Less(Arena& arena, const Value& a, const Value& b);
// Python's `in`.
ct::Mask IsIn(Arena& arena, const Value& item, const Value& container);

// Null if there is no such key. Reveals: which entry has it.
const Entry* Find(Arena& arena, std::span<const Entry> entries, const Value& key);
// The entries of `base` and then of `changes`, a later value for a key taking the earlier's place.
std::span<Entry> Merge(Arena& arena, std::span<const Entry> base, std::span<const Entry> changes);

// A stable sort. Reveals: the order.
void SortByKey(Arena& arena, std::span<Entry> entries, bool reverse = false);

}  // namespace sordino::jinja
