// Parses a template's source, which is public.
#pragma once

#include <cstdint>
#include <string_view>

#include "chat/syntax.h"

namespace sordino::jinja {

// The constants lie in `arena`. After a Fault, `line` is where it arose.
Node ParseSource(Arena& arena, std::string_view source, Symbols& symbols, uint32_t& line);

}  // namespace sordino::jinja
