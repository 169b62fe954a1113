// Python's string operations that count or classify code points.
//
// Reveals: the length in bytes of each string made, but not where it was cut from.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chat/text.h"

namespace sordino::jinja {

Word CountCharacters(Arena& arena, Text text);

// text[start:stop]
Text Slice(Arena& arena, Text text, int64_t start, int64_t stop);

std::vector<Text> SplitCharacters(Arena& arena, Text text);

enum class Ends { kLeft, kRight, kBoth };
// Removes the characters of `set`, or else white space.
Text Strip(Arena& arena, Text text, Ends ends, std::optional<Text> set);

// At runs of white space, at most `max_cuts` times.
std::vector<Text> SplitWords(Arena& arena, Text text, uint32_t max_cuts);

}  // namespace sordino::jinja
