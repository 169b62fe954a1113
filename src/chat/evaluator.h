// Runs a parsed template.
#pragma once

#include <cstdint>
#include <span>

#include "chat/syntax.h"

namespace sordino::jinja {

// `globals` holds the first value of each symbol. After a Fault, `line` is where it arose.
//
// Reveals: the path through the template, which follows from the variables' structure and the
// conditions' bits, and what each builtin does.
void Evaluate(Arena& arena, const Node& root, std::span<const Value> globals, TextBuilder& output,
              uint32_t& line);

}  // namespace sordino::jinja
