// Writes a string as a literal. An escape has the origin of the byte that it stands for.
#pragma once

#include "chat/text.h"

namespace sordino::jinja {

enum class Notation { kJson, kPython };

// As json.dumps without ensure_ascii, or as repr, except that unassigned characters stay as they
// are.
//
// Reveals: the literal's length.
void AddQuoted(Arena& arena, Text text, Notation notation, TextBuilder& output);

}  // namespace sordino::jinja
