// Brings a request's variables into the interpreter.
#pragma once

#include <span>

#include "chat/origin.h"
#include "chat/value.h"
#include "json/value.h"

namespace sordino::jinja {

// Everything, keys included, comes from Origin::kUser except where marked. Raises the arena's
// limits by the size of the variables.
Dict ImportVariables(Arena& arena, const json::Object& variables,
                     std::span<const OriginMark> marks);

}  // namespace sordino::jinja
