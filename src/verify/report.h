// The trace check of a whole table of stages, on every CPU class that this machine has.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "verify/compare.h"
#include "verify/stages.h"

namespace sordino::verify {

// Also the exit status.
enum class Verdict { kNoLeak = 0, kLeak = 1, kCannotTell = 2 };

struct StageResult {
  std::string stage;
  std::string cpu_class;
  Result<Comparison> comparison;
};

struct Report {
  std::vector<StageResult> results = {};
  Status setup = {};  // Why no stage was traced.

  // One leak outweighs any stage that could not be checked.
  Verdict verdict() const;
  // docs/verify.md gives the form.
  std::string ToJson(const std::string& model) const;
};

// Runs the controls and then the stages, and prints a line for each.
Report Verify(std::span<const StageEntry> stages);

}  // namespace sordino::verify
