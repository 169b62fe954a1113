// Shows that the trace check works on this machine, before its silence is believed.
#pragma once

#include "base/result.h"

namespace sordino::verify {

// Traces a branch, a look-up and a division that each depend on a secret. Fails unless each is
// caught, and as what it is.
Status CheckControls();

}  // namespace sordino::verify
