// `sordino demo`: two tenants share a document, and a third guesses at a PIN.
#pragma once

#include "base/result.h"
#include "cli/runtime.h"

namespace sordino {

constexpr const char* kDemoModel = "HuggingFaceTB/SmolLM2-135M-Instruct";

// `program` is how the lines to paste call this binary. Fails if the guesses learn anything.
Status RunDemo(const RuntimeOptions& options, const std::string& program);

}  // namespace sordino
