#include "core/format.h"
#include "kerata/strategy.h"
#include "tensor/registry.h"

namespace kerata {
namespace {

Placement detect_best_devices() {
  for (const std::string_view wanted : {"tpu", "gpu"}) {
    for (const tensor::DeviceType& type : tensor::device_types()) {
      if (type.name != wanted || !type.is_present()) continue;
      try {
        return Placement::of_type(wanted);
      } catch (const Error& error) {
        warn("passing over this machine's {}: {}", type.label, error.what());
      }
    }
  }
  return {};
}

}  // namespace

ClusterResolver::ClusterResolver(std::string_view type) {
  const Placement found = type == "auto" ? detect_best_devices() : Placement::of_type(type);
  type_ = found.type();
  if (type != "auto") return;
  log(LogLevel::Info, fmt::format("Using {}: {} x {}", type_, found.replicas(), found.backend().devices()[0].kind));
}

}  // namespace kerata
