// Matches a call's arguments to a builtin's parameters when a template is loaded, and refuses by
// name whatever is not supported.
#pragma once

#include <string_view>
#include <vector>

#include "chat/syntax.h"

namespace sordino::jinja {

struct Argument {
  std::string_view keyword;  // Empty for a positional one, and "**" for a mapping of keywords.
  Node value;
};
// The positional ones come first.
using Arguments = std::vector<Argument>;

Node CallFilter(Arena& arena, std::string_view name, Node subject, Arguments arguments);
Node CallTest(Arena& arena, std::string_view name, Node subject, Arguments arguments);
Node CallMethod(Arena& arena, std::string_view name, Node subject, Arguments arguments);
Node CallFunction(Arena& arena, std::string_view name, Arguments arguments);

}  // namespace sordino::jinja
