// The trace check of one stage.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "verify/stage.h"

namespace sordino::verify {

// The first point at which two traces part.
struct Leak {
  enum Kind { kBranch, kAddress, kMask, kDivision } kind;
  std::string place;
};

// Such as "a branch".
const char* NameOf(Leak::Kind kind);

// The counts and lists are of the first input's trace, up to the leak if there is one.
struct Comparison {
  std::optional<Leak> leak;
  uint64_t instructions = 0;
  uint64_t addresses = 0;
  // Instructions of the program itself, as rising offsets: all that ran, and the divisions and
  // masked accesses, whose operands were compared.
  std::vector<uint64_t> ran;
  std::vector<uint64_t> compared;
};

// Fails if it cannot tell: tracing failed, or the inputs or their outputs do not all differ, or
// tracing changed an output.
Result<Comparison> CompareTraces(const Stage& stage);

}  // namespace sordino::verify
