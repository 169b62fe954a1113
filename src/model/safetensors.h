#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "base/result.h"
#include "model/weights.h"

namespace sordino {

// The tensors of one or more safetensors files. They are read piece by piece and never mapped, so
// they take no memory. A file that is cut off or inconsistent is refused here, before any is read.
Result<std::unique_ptr<Weights>> OpenSafetensors(std::span<const std::filesystem::path> files);

}  // namespace sordino
