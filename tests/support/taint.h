// Taint checks, for suites named *Taint, which CTest runs under memcheck. There, classified bytes
// count as undefined, and each branch or address that depends on them is an error.
#pragma once

#include <gtest/gtest.h>
#include <valgrind/memcheck.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace sordino {

// How many branches and addresses depended on a secret while `action` ran.
template <typename Action>
unsigned CountLeaks(Action action) {
  EXPECT_TRUE(RUNNING_ON_VALGRIND) << "a taint test shows nothing outside memcheck";
  const unsigned before = VALGRIND_COUNT_ERRORS;
  action();
  return VALGRIND_COUNT_ERRORS - before;
}

// Whether any bit of a contiguous range derives from a secret. A clean run proves nothing unless
// its output is tainted.
template <typename Range>
bool IsTainted(const Range& values) {
  std::vector<uint8_t> bits(std::span{values}.size_bytes());
  return VALGRIND_GET_VBITS(std::data(values), bits.data(), bits.size()) == 1 &&
         std::ranges::any_of(bits, [](uint8_t byte) { return byte != 0; });
}

}  // namespace sordino
