#pragma once

#include <optional>
#include <tuple>

#include "casters.h"

namespace kerata::python {

// Binds a C++ scope guard as a context manager.
template <class Guard, class... Arguments>
void bind_scope(nb::module_& module, const char* name) {
  struct Scope {
    explicit Scope(Arguments... given) : arguments(std::move(given)...) {}
    std::tuple<Arguments...> arguments;
    std::optional<Guard> guard;
  };
  nb::class_<Scope>(module, name)
      .def(nb::init<Arguments...>())
      .def("__enter__",
           [](Scope& scope) { std::apply([&](auto&... given) { scope.guard.emplace(given...); }, scope.arguments); })
      .def("__exit__", [](Scope& scope, const nb::args& /*exception*/) { scope.guard.reset(); });
}

}  // namespace kerata::python
