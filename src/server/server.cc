#include "server/server.h"

#include "server/admin_routes.h"
#include "server/api_routes.h"
#include "server/config.h"
#include "server/limits.h"
#include "server/listener.h"
#include "server/loopback.h"

namespace sordino {

Server::Server() = default;
Server::~Server() = default;

Result<std::unique_ptr<Server>> Server::Bind(const ServerOptions& options, const Config& config) {
  if (config.tenants.empty() && !IsLoopback(options.host)) {
    return Fail(
        "without tenants the server listens only on loopback, not on {:?}; make a key with "
        "`sordino keys add`",
        options.host);
  }
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return Fail("TLS needs both a certificate and its key");
  }
  std::unique_ptr<Server> server(new Server);
  SORDINO_ASSIGN(server->api_, Listener::Bind({options.host, options.port, kMaxConnections,
                                               options.tls_cert, options.tls_key}));
  if (options.admin_port) {
    SORDINO_ASSIGN(server->admin_,
                   Listener::Bind({"127.0.0.1", *options.admin_port, kMaxAdminConnections}));
  }
  return server;
}

std::string Server::url() const { return api_->url(); }

std::optional<std::string> Server::admin_url() const {
  return admin_ ? std::optional(admin_->url()) : std::nullopt;
}

Status Server::Run(const Config& config, const ServedModel& model) {
  const Keyring keyring(config);
  Metrics metrics(model.names.front());
  api_->Start(ApiRoutes(keyring, model, metrics), [this] { Stop(); });
  if (admin_) admin_->Start(AdminRoutes(keyring, model, metrics), [this] { Stop(); });
  stop_.acquire();

  model.engine.Stop();
  const Status api = api_->Stop();
  const Status admin = admin_ ? admin_->Stop() : Status();
  return api.ok() ? admin : api;
}

void Server::Stop() { stop_.release(); }

}  // namespace sordino
