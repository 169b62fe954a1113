// Leaks for the three checks to catch.
#pragma once

#include <vector>

#include "verify/stages.h"

namespace sordino::verify {

// Each stage passes what it computed to a branch or, every other one, to a table look-up. It also
// gains a gather, a masked load and a division that never run, which only the lint can find.
std::vector<StageEntry> PlantLeaks(std::vector<StageEntry> stages);

}  // namespace sordino::verify
