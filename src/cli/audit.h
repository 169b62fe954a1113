// `sordino audit`.
#pragma once

#include <filesystem>
#include <optional>

#include "audit/audit.h"

namespace sordino {

// Writes a report to `path`.
// Returns the exit status: 0 for no leak, 1 for a leak, and 2 when it cannot tell.
int RunAudit(const audit::Options& options, const std::optional<std::filesystem::path>& path);

}  // namespace sordino
