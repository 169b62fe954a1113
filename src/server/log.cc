#include "server/log.h"

#include <spdlog/sinks/stdout_sinks.h>

#include "server/quote.h"

namespace sordino {

void LogMembers(spdlog::level::level_enum level, std::string_view members) {
  static spdlog::logger logger = [] {
    spdlog::logger made("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                     spdlog::pattern_time_type::utc);
    return made;
  }();
  logger.log(level, members);
}

void LogInfo(std::string_view message) {
  LogMembers(spdlog::level::info, R"("message":)" + QuoteJson(message));
}
void LogWarning(std::string_view message) {
  LogMembers(spdlog::level::warn, R"("message":)" + QuoteJson(message));
}

}  // namespace sordino
