#pragma once

#include <cstdint>

namespace sordino {

// A tenant's place in the configuration, from zero.
enum class TenantId : uint32_t {};

}  // namespace sordino
