#include "running.h"

#include <memory>

#include "casters.h"
#include "core/stopwatch.h"
#include "kerata/device.h"
#include "kerata/interrupt.h"

namespace kerata::python {
namespace {

std::recursive_mutex variables_mutex;

}  // namespace

std::unique_lock<std::recursive_mutex> lock_variables() {
  std::unique_lock lock(variables_mutex, std::try_to_lock);
  if (!lock.owns_lock()) {
    const nb::gil_scoped_release released;
    lock.lock();
  }
  return lock;
}

void run_released(const std::function<void()>& work) {
  constexpr double kSecondsBetweenLooks = 0.05;
  std::exception_ptr raised;
  Stopwatch since_last_look;
  const InterruptScope scope([&] {
    if (since_last_look.seconds() < kSecondsBetweenLooks) return false;
    since_last_look = {};
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nb::python_error());
    return raised != nullptr;
  });
  try {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(variables_mutex);
    work();
  } catch (const Interrupted&) {
    if (raised) std::rethrow_exception(raised);
    throw;
  }
}

void bind_running(nb::module_& module) {
  module.def("set_num_threads", set_num_threads);
  // Data loaders fork from a thread of their own, and the child must not find a step half done.
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function([] { lock_variables().release(); }),
      nb::arg("after_in_parent") = nb::cpp_function([] { variables_mutex.unlock(); }),
      nb::arg("after_in_child") = nb::cpp_function([] { std::construct_at(&variables_mutex); }));
}

}  // namespace kerata::python
