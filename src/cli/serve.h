// `sordino serve`.
#pragma once

#include <filesystem>
#include <vector>

#include "base/result.h"
#include "cli/runtime.h"
#include "server/server.h"

namespace sordino {

struct ServeOptions {
  RuntimeOptions runtime;
  ServerOptions server;
  std::optional<std::filesystem::path> config;
  std::vector<std::filesystem::path> publish;
};

// Serves until SIGINT or SIGTERM, and reloads on SIGHUP. Call it before any thread is started.
Status RunServe(const ServeOptions& options);

}  // namespace sordino
