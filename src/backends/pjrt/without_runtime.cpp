// What a build without PJRT's header has in place of runtime/.
#ifndef KERATA_HAS_PJRT

#include "backends/pjrt/pjrt_backend.h"
#include "core/format.h"

namespace kerata::backends::pjrt {

bool plugin_installed(Platform) { return false; }

std::shared_ptr<Backend> make_pjrt_backend(Platform, Hosts*) {
  reject(
      "this build of Kerata has no PJRT backend, which TPUs, GPUs and xla-cpu need. Build it with `make`, or set the "
      "CMake variable KERATA_PJRT_INCLUDE_DIR to the folder of pjrt_c_api.h, from the pip package xla-cpu-pjrt");
}

std::shared_ptr<Backend> make_topology_compiler() { return make_pjrt_backend(Platform::Tpu); }

}  // namespace kerata::backends::pjrt

#endif
