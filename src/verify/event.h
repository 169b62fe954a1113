// What a host sees of a running program.
#pragma once

#include <cstdint>

namespace sordino::verify {

// Each instruction gives a kRun, and then an event for each thing that it shows.
struct Event {
  enum Kind : uint8_t {
    kRun,
    kAddress,
    kMask,      // Of a masked access, or the count of a repeated one.
    kDivision,  // An operand, on which an integer division's time depends.
    // One of these ends a trace.
    kFinished,  // The value is a digest of the output.
    kUnknownInstruction,
    kNotPermitted,  // The value is an errno.
  };

  uint64_t instruction : 56 = 0;
  Kind kind : 8 = kRun;
  uint64_t value = 0;

  bool is_last() const { return kind >= kFinished; }
  bool operator==(const Event&) const = default;
};

}  // namespace sordino::verify
