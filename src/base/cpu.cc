#include "base/cpu.h"

#include <hwy/targets.h>

namespace sordino {

std::vector<int64_t> CpuClasses() { return hwy::SupportedAndGeneratedTargets(); }

void UseCpuClass(int64_t cpu_class) { hwy::SetSupportedTargetsForTest(cpu_class); }

bool UsesAvx512() { return (hwy::SupportedTargets() & HWY_AVX3_DL) != 0; }

std::string CpuClassName(int64_t cpu_class) {
  if (cpu_class == HWY_AVX3_DL) return "AVX-512";
  return hwy::TargetName(cpu_class);
}

}  // namespace sordino
