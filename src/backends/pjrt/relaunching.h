#pragma once

#include <memory>
#include "backends/backend.h"

namespace kerata::backends::pjrt {

// Repeats a program by launching it again, without waiting in between. A loop within it would make a GPU send its
// counter to the host, and wait, after every step.
std::unique_ptr<Executable> relaunching(std::unique_ptr<Executable> once, int state);

}  // namespace kerata::backends::pjrt
