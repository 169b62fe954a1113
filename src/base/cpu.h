// The CPU classes that vector code is compiled for. One is chosen at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sordino {

constexpr size_t kMaxVectorBytes = 64;

// The classes that this machine can run, best first, as Highway's target bits.
std::vector<int64_t> CpuClasses();

// Makes all vector code run as `cpu_class`, or as the best class for zero. Not thread-safe.
void UseCpuClass(int64_t cpu_class);

// Whether vector code now runs as the class that has VNNI and VBMI.
bool UsesAvx512();

std::string CpuClassName(int64_t cpu_class);

}  // namespace sordino
