#include "server/api_error.h"

#include "server/quote.h"

namespace sordino {

std::string ToJson(const ApiError& error) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? "null" : QuoteJson(text);
  };
  return fmt::format(R"({{"error":{{"message":{},"type":"{}","param":{},"code":{}}}}})",
                     QuoteJson(error.message),
                     error.status >= 500   ? "server_error"
                     : error.status == 429 ? "rate_limit_error"
                                           : "invalid_request_error",
                     or_null(error.param), or_null(error.code));
}

}  // namespace sordino
