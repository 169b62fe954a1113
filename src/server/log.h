#pragma once

#include <spdlog/logger.h>

namespace sordino {

// Writes to stderr. Nothing that is logged may hold prompt text or token ids.
spdlog::logger& Log();

}  // namespace sordino
