// The demo's view from the host: what traces of two tokenizers show of two secrets.
#pragma once

#include "base/result.h"
#include "cli/runtime.h"
#include "tokenizer/encoder.h"

namespace sordino {

// `encoder` is the model's, which is downloaded already. Fails only if Sordino's traces differ:
// where it cannot trace, it says so.
Status ShowHostView(const RuntimeOptions& options, const Encoder& encoder);

}  // namespace sordino
