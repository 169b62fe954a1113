// The stages by which tenants' own text is shared.
#pragma once

#include <string_view>

#include "base/result.h"
#include "verify/stage.h"

namespace sordino::verify {

Result<Stage> RuleDetectors();
Stage NameModel();
Stage MasksAndUnits();
Stage Annotating(std::string_view model);
// Watching a question's attention, choosing tokens by it, and computing them again.
Stage HiddenRepair(std::string_view model);

}  // namespace sordino::verify
