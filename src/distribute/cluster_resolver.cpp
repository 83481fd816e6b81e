#include "core/format.h"
#include "kerata/strategy.h"
#include "tensor/cluster.h"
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
  const bool detects = type == "auto" || type == "local";
  tensor::Cluster cluster;
  if (type == "auto") cluster = tensor::cluster_in_environment();
  if (tensor::is_worker_address(type)) cluster.addresses = type;
  for (const tensor::Task& task : tensor::connect_tasks(cluster)) {
    spec_.workers.push_back({task.name(), std::string(task.address), task.devices()});
  }
  if (!spec_.workers.empty()) type = spec_.workers.front().address;
  const Placement found = detects && spec_.workers.empty() ? detect_best_devices() : Placement::of_type(type);
  type_ = found.type();
  if (!detects) return;
  log(LogLevel::Info, fmt::format("Using {}: {} x {}", type_, found.replicas(), found.backend().devices()[0].kind));
}

}  // namespace kerata
