// Requests to the hub. They follow redirects, and the token goes only to the endpoint's own scheme,
// host and port.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "hub/settings.h"

namespace sordino::hub {

struct Response {
  long status = 0;
  // By lower-case name. The hub's own "x-" headers outlive a redirect.
  std::map<std::string, std::string, std::less<>> headers;
  // Why the exchange broke off; empty if it did not.
  std::string failure;
  // Whether the same request may fare better later.
  bool is_transient = false;

  bool ok() const { return failure.empty() && status < 400; }
  // Empty if absent.
  std::string_view Header(std::string_view name) const;
  std::optional<uint64_t> NumberHeader(std::string_view name) const;
  // The failure, or else the status.
  std::string Cause() const;
};

// Stops at the first response that has the header `wanted`, even if it is a redirect.
Response Head(const Settings& settings, const std::string& url, std::string_view wanted,
              std::chrono::seconds timeout);

// Takes the next bytes of a file, and their place in it. Returns false to stop.
using Sink = std::function<bool(uint64_t offset, std::string_view bytes)>;

// Asks for the bytes from `offset` on. A server that ignores ranges starts at zero instead.
Response Get(const Settings& settings, const std::string& url, uint64_t offset, const Sink& sink);

// Paces the repeats of one request.
class Retries {
 public:
  // Returns true, after a pause, if the request that got `response` deserves another try.
  bool WaitAfter(const Response& response);

 private:
  int failures_ = 0;
};

}  // namespace sordino::hub
