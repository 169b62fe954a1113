#pragma once

#include <string>

#include "base/result.h"

namespace sordino {

// As JSON: retrieval of 10,000 tokens from a full cache of the default size, and an encode of 8,000
// tokens with its annotation.
Status PrintPoolTimes(const std::string& model);

}  // namespace sordino
