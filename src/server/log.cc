#include "server/log.h"

#include <spdlog/sinks/stdout_sinks.h>

namespace sordino {

spdlog::logger& Log() {
  static spdlog::logger logger("http", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

}  // namespace sordino
