#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "casters.h"

namespace kerata::python {
namespace {

using Paths = std::vector<std::string>;

void remove_unless_failed(int status, void* owned) {
  const std::unique_ptr<Paths> paths(static_cast<Paths*>(owned));
  if (status != 0) return;
  std::error_code is_not_empty;
  for (const std::string& path : *paths) std::filesystem::remove(path, is_not_empty);
}

}  // namespace

// Python's own handlers are not told the exit status.
void bind_exit(nb::module_& module) {
  module.def("remove_after_success", [](const std::vector<nb::bytes>& paths) {
    auto owned = std::make_unique<Paths>();
    for (const nb::bytes& path : paths) owned->emplace_back(path.c_str(), path.size());
    on_exit(remove_unless_failed, owned.release());
  });
}

}  // namespace kerata::python
