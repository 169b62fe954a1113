// Arithmetic on public sizes.
#pragma once

#include <cstddef>

namespace sordino {

constexpr size_t DivideUp(size_t value, size_t unit) { return (value + unit - 1) / unit; }
constexpr size_t RoundUp(size_t value, size_t unit) { return DivideUp(value, unit) * unit; }

}  // namespace sordino
