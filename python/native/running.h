#pragma once

#include <functional>
#include <mutex>

namespace kerata::python {

// A run takes the values out of the variables that it updates, so no other thread may touch one meanwhile.
// The caller has the GIL, which is released while it waits.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_variables();

// Runs `work` with the variables locked and the GIL released. A signal's handler that raises, as Ctrl-C's does, ends
// any while loop in it with that exception.
void run_released(const std::function<void()>& work);

}  // namespace kerata::python
