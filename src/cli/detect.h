// `sordino detect`, from stdin to stdout.
#pragma once

#include <string>

#include "base/result.h"
#include "hub/hub.h"

namespace sordino {

// Prints a JSON array of {"start", "end", "type"}, in bytes. With `jsonl`, one array for each
// {"text": ...} line. `config` is a file's path, or empty for the defaults.
Status RunDetect(const std::string& config, bool jsonl, const HubOptions& hub);

}  // namespace sordino
