#pragma once

#include <cstdint>

namespace sordino {

// A tenant's room in the cache, from zero.
enum class TenantId : uint32_t {};

// Who stands behind one tenant or several. A party is one vote toward a quorum.
enum class PartyId : uint64_t {};

}  // namespace sordino
