// The HTTP server: OpenAI's routes on one port, and the admin routes on another.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <semaphore>
#include <string>

#include "base/result.h"
#include "server/served_model.h"

namespace sordino {

struct Config;
class Listener;

struct ServerOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 8080;                // Zero takes any free port.
  std::optional<uint16_t> admin_port;  // Likewise. Always on 127.0.0.1, and without TLS.
  std::filesystem::path tls_cert;      // PEM files: both, or neither.
  std::filesystem::path tls_key;
};

class Server {
 public:
  // Takes the ports and loads the certificate, so call it before loading the model. Clients that
  // connect wait until Run. With no tenants in `config`, the host must be a loopback address.
  static Result<std::unique_ptr<Server>> Bind(const ServerOptions& options, const Config& config);
  ~Server();

  // Such as "http://127.0.0.1:8080", with the port that was taken.
  std::string url() const;
  std::optional<std::string> admin_url() const;

  // Serves until Stop, then stops the model's engine and waits for the requests that this ends.
  // `config` is the one given to Bind. Call it once.
  Status Run(const Config& config, const ServedModel& model);

  // Makes Run return, even one that has yet to start. Thread-safe, but not for a signal handler.
  void Stop();

 private:
  Server();

  std::unique_ptr<Listener> api_;
  std::unique_ptr<Listener> admin_;  // May be null.
  std::counting_semaphore<> stop_{0};
};

}  // namespace sordino
