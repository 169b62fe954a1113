#pragma once

#include <memory>

#include "engine/engine.h"
#include "engine/options.h"
#include "model/decoder.h"

namespace sordino {

// The decoder has the pages of the options' budget.
std::unique_ptr<Engine> StartEngine(std::unique_ptr<Decoder> decoder, EngineOptions options);

}  // namespace sordino
