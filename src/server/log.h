// The server's log: a JSON object a line, on stderr. Nothing in it may hold prompt text or token
// ids.
#pragma once

#include <spdlog/logger.h>

#include <string_view>

namespace sordino {

// `members` is JSON without its braces.
void LogMembers(spdlog::level::level_enum level, std::string_view members);

void LogInfo(std::string_view message);
void LogWarning(std::string_view message);

}  // namespace sordino
