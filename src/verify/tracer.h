// Records every instruction and data address of a function, while this CPU runs it.
//
// Single-stepping would trap at each instruction, which in a virtual machine is a thousand times
// slower. So the function's own machine code, and that of each library it calls, is copied a block
// at a time and run from the copy. Addresses in the trace and on the stack are the originals.
#pragma once

#include <functional>
#include <span>

#include "verify/event.h"

namespace sordino::verify {

// It is called in the midst of the traced code, so it must neither allocate nor take a lock.
using EventSink = std::function<void(std::span<const Event>)>;

// Runs `action`, which must start no thread and let no exception out. Returns the event that ends
// the trace, without passing it to `sink`. Unless that is kFinished, `action` may have stopped
// anywhere, so the process should end. For one thread at a time.
Event Trace(const std::function<void()>& action, const EventSink& sink);

}  // namespace sordino::verify
