#include <hwy/targets.h>

#include <cstdlib>
#include <oneapi/dnnl/dnnl.hpp>

#include "core/format.h"

namespace kerata::backends::cpu {
namespace {

// KERATA_MAX_ISA=avx2 gives machines with and without AVX-512 the same kernels. Both libraries settle on their
// instructions at first use, so this runs when Kerata is loaded.
bool cap_instructions() {
  const char* setting = std::getenv("KERATA_MAX_ISA");
  if (setting == nullptr || *setting == '\0') return false;
  if (std::string_view(setting) != "avx2") {
    warn("KERATA_MAX_ISA is ignored: expected avx2, found \"{}\"", setting);
    return false;
  }
  hwy::DisableTargets(HWY_AVX2 - 1);  // Better targets have lower bits.
  dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
  return true;
}

[[maybe_unused]] const bool instructions_capped = cap_instructions();

}  // namespace
}  // namespace kerata::backends::cpu
