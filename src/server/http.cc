#include "server/http.h"

#include <optional>

#include "server/quote.h"

namespace sordino {
namespace {

// What the pattern's "*" stands for, if `path` matches.
std::optional<std::string_view> Match(std::string_view pattern, std::string_view path) {
  if (!pattern.ends_with('*')) return pattern == path ? std::optional("") : std::nullopt;
  pattern.remove_suffix(1);
  if (!path.starts_with(pattern) || path == pattern) return std::nullopt;
  return path.substr(pattern.size());
}

}  // namespace

void HttpRequest::Note(std::string_view key, std::string_view text) {
  NoteJson(key, QuoteJson(text));
}

std::string ForClient(SecretView bytes) {
  // The HTTP library copies these bytes to the socket or to TLS, and never reads them.
  return Declassify(bytes, Reveal::kOutput);
}

HttpResponse ErrorResponse(const ApiError& error) {
  HttpResponse response{.status = error.status, .body = ToJson(error)};
  if (error.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (error.retry_seconds > 0)
    response.headers.emplace_back("Retry-After", std::to_string(error.retry_seconds));
  return response;
}

HttpResponse Dispatch(std::span<const Route> routes, HttpRequest& request) {
  const std::string_view method = request.method() == "HEAD" ? "GET" : request.method();
  std::string allowed;
  for (const Route& route : routes) {
    const std::optional<std::string_view> rest = Match(route.path, request.path());
    if (!rest) continue;
    if (route.method != method) {
      allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", route.method);
      continue;
    }
    request.Note("route", route.path);
    ApiResult<HttpResponse> response = route.answer(request, *rest);
    if (response.ok()) return *std::move(response);
    if (!response.error().code.empty()) request.Note("error", response.error().code);
    return ErrorResponse(response.error());
  }
  if (allowed.empty()) return ErrorResponse({404, "there is no such route", "route_not_found"});
  HttpResponse response = ErrorResponse({405, "this route takes " + allowed, "method_not_allowed"});
  response.headers.emplace_back("Allow", allowed);
  return response;
}

}  // namespace sordino
