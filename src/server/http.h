// Requests and responses, as the routes see them: free of the HTTP library.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "oblivious/secret.h"
#include "server/api_error.h"

namespace sordino {

// It lives until its response has been sent, streamed or not.
class HttpRequest {
 public:
  virtual ~HttpRequest() = default;

  virtual std::string_view method() const = 0;
  // Percent-decoded, without the query.
  virtual std::string_view path() const = 0;
  // Empty unless there is exactly one.
  virtual std::string Header(const std::string& name) const = 0;

  // At most once, and not from a stream. Reveals: the body's length.
  virtual ApiResult<SecretText> ReadBody() = 0;
  virtual bool ClientIsGone() const = 0;

  // Adds to the request's line in the log. Never anything that the client wrote.
  virtual void NoteJson(std::string_view key, std::string_view value) = 0;
  void Note(std::string_view key, std::string_view text);
  void Note(std::string_view key, size_t number) { NoteJson(key, std::to_string(number)); }
};

// Sends part of a response at once. False when the client is gone.
using SendFunction = std::function<bool(std::string_view)>;

struct HttpResponse {
  int status = 200;
  std::string content_type = "application/json";
  std::string body = {};
  std::vector<std::pair<std::string, std::string>> headers = {};
  // When set, it writes the body. It is called at most once.
  std::function<void(const SendFunction&)> stream = {};
};

using HttpHandler = std::function<HttpResponse(HttpRequest&)>;

// Where a response leaves the server's own code, which only copies it from here on.
std::string ForClient(SecretView bytes);

HttpResponse ErrorResponse(const ApiError& error);

struct Route {
  std::string_view method;
  std::string_view path;  // A final "*" stands for one character or more.
  // Gets what the "*" stood for.
  std::function<ApiResult<HttpResponse>(HttpRequest&, std::string_view)> answer;
};

// The answer of the route that matches, or a 404 or 405. A GET route also answers HEAD.
HttpResponse Dispatch(std::span<const Route> routes, HttpRequest& request);

}  // namespace sordino
