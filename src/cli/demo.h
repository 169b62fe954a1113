// `sordino demo`: two tenants share a document, one guesses at the other's PIN, and the host spies.
#pragma once

#include "base/result.h"
#include "cli/runtime.h"

namespace sordino {

constexpr const char* kDemoModel = "HuggingFaceTB/SmolLM2-135M-Instruct";

// `program` is how the lines to paste call this binary. Fails if a guess or the host learns more.
Status RunDemo(const RuntimeOptions& options, const std::string& program);

}  // namespace sordino
