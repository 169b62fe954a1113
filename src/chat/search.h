// Python's string operations that look for one string in another. Each compares at every offset.
#pragma once

#include <cstdint>
#include <vector>

#include "chat/text.h"

namespace sordino::jinja {

ct::Mask Contains(Arena& arena, Text text, Text needle);

// Reveals: the length of each piece.
std::vector<Text> Split(Arena& arena, Text text, Text separator, uint32_t max_cuts);

// Reveals: the result's length, but not where the matches were.
Text Replace(Arena& arena, Text text, Text old, Text fresh, uint32_t max_count);

}  // namespace sordino::jinja
