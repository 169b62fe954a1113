#pragma once

#include <memory>

#include "model/device.h"

namespace sordino {

// Kernels for the best CPU class that this machine has.
std::unique_ptr<Device> NewCpuDevice(size_t threads);

}  // namespace sordino
