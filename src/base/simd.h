// Highway, compiled once for each CPU class. Define HWY_TARGET_INCLUDE as the including file's
// path first. It has no include guard: Highway reads it again for each class.
#include "base/cpu.h"

// clang-format off
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>
// clang-format on
