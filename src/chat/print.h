// Turns values into text. Brackets, quotes and separators count as the template's bytes; strings,
// keys and numbers keep their origins.
//
// Reveals: the length of each string and secret integer as it is printed.
#pragma once

#include <optional>

#include "chat/value.h"

namespace sordino::jinja {

// Python's str, except that an undefined value is empty.
Text ToText(Arena& arena, const Value& value);

// The arguments of json.dumps.
struct JsonStyle {
  std::optional<Text> indent;
  std::optional<Text> item_separator;
  std::optional<Text> key_separator;
  bool sort_keys = false;
};

Text ToJson(Arena& arena, const Value& value, const JsonStyle& style);

// The elements as text, with `separator` between them.
Text Join(Arena& arena, const List& list, Text separator);

}  // namespace sordino::jinja
