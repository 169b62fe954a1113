// The one table of stages. It drives the trace check, the taint check and the disassembly lint.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "verify/stage.h"
#include "verify/subject.h"

namespace sordino::verify {

struct StageEntry {
  std::string name;
  // For the CPU class that is in use at the time.
  std::function<Result<Stage>()> make;
};

// In the order of a request. `subject` must outlive the entries and their stages.
std::vector<StageEntry> AllStages(const Subject& subject);

}  // namespace sordino::verify
