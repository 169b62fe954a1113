#include "server/quote.h"

#include <nlohmann/json.hpp>

namespace sordino {

std::string QuoteJson(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace sordino
