#pragma once

#include <gtest/gtest.h>

#include "base/cpu.h"

namespace sordino {

// Runs `test` as each CPU class that this machine has.
template <typename Test>
void ForEachCpuClass(Test test) {
  for (const int64_t cpu_class : CpuClasses()) {
    SCOPED_TRACE(CpuClassName(cpu_class));
    UseCpuClass(cpu_class);
    test();
  }
  UseCpuClass(0);
}

}  // namespace sordino
