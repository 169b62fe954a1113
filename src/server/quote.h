#pragma once

#include <string>
#include <string_view>

namespace sordino {

// Public text as a JSON string. Invalid UTF-8 becomes U+FFFD.
std::string QuoteJson(std::string_view text);

}  // namespace sordino
