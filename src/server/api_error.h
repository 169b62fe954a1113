// A refusal, as OpenAI's clients read it.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "base/result.h"

namespace sordino {

// It holds none of the request's text.
struct ApiError {
  int status = 400;
  std::string message;
  std::string code = {};   // For programs. May be empty.
  std::string param = {};  // The field at fault. May be empty.
  int retry_seconds = 0;
};

template <typename T>
using ApiResult = Result<T, ApiError>;
using ApiStatus = ApiResult<std::monostate>;
constexpr std::monostate kAccepted;

// A 400 that reads "'PARAM' FAULT".
inline ApiError BadField(std::string param, std::string_view fault,
                         std::string code = "invalid_value") {
  std::string message = fmt::format("'{}' {}", param, fault);
  return {400, std::move(message), std::move(code), std::move(param)};
}

inline ApiError Unsupported(std::string param, std::string_view fault = "is not supported") {
  return BadField(std::move(param), fault, "unsupported_parameter");
}

inline ApiError ClientGone() { return {499, "the client closed the connection", "client_gone"}; }
inline ApiError ShuttingDown() {
  return {503, "the server is shutting down", "shutting_down", {}, 1};
}

// The body of a response, or of a stream's last event.
std::string ToJson(const ApiError& error);

}  // namespace sordino
