// Reads a template's string and number literals, as Python does. Each function takes its literal
// off the front of `rest`.
#pragma once

#include <string>
#include <string_view>

#include "chat/value.h"

namespace sordino::jinja {

constexpr std::string_view kDigits = "0123456789";

// `rest` starts with a quote.
std::string TakeString(std::string_view& rest);

// `rest` starts with a digit.
Value TakeNumber(std::string_view& rest, bool may_be_float);

}  // namespace sordino::jinja
