// One port, and the threads that serve it. The HTTP library is used here and nowhere else.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "server/http.h"
#include "server/limits.h"

namespace sordino {

struct ListenerOptions {
  std::string host;
  uint16_t port = 0;  // Zero takes any free port.
  size_t max_connections = 1;
  std::filesystem::path tls_cert = {};  // Plain HTTP, when empty.
  std::filesystem::path tls_key = {};
  std::chrono::milliseconds request_timeout = std::chrono::seconds(kRequestTimeoutSeconds);
};

// It moves bodies as opaque bytes, whatever their headers say, and logs a line for each request.
// For one thread at a time.
class Listener {
 public:
  static Result<std::unique_ptr<Listener>> Bind(const ListenerOptions& options);
  virtual ~Listener() = default;

  virtual std::string url() const = 0;

  // Serves on threads of its own, once. `on_failure` is called if the port is lost.
  virtual void Start(HttpHandler handler, std::function<void()> on_failure) = 0;
  // Closes the port and waits for the handlers. Fails if the port was lost before.
  virtual Status Stop() = 0;
};

}  // namespace sordino
