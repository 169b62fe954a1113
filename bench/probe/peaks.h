#pragma once

#include <map>
#include <string>

namespace sordino {

// What `threads` threads reach with nothing else to do: multiply-adds a second on int8, int16 and
// f32 operands in registers, by the kernels' own instructions, and bytes a second from memory.
// Also oneDNN's multiply-adds a second in a product of a typical size.
std::map<std::string, double> MeasurePeaks(size_t threads);

}  // namespace sordino
