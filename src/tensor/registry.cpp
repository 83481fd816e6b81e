#include "tensor/registry.h"

#include <array>
#include <map>
#include <mutex>

#include "backends/cpu/cpu_backend.h"
#include "backends/pjrt/pjrt_backend.h"
#include "core/format.h"
#include "kerata/device.h"

namespace kerata {

void set_num_threads(int threads) { backends::cpu::set_thread_count(threads); }

int num_threads() { return backends::cpu::thread_count(); }

namespace tensor {
namespace {

namespace pjrt = backends::pjrt;

template <pjrt::Platform kPlatform>
constexpr DeviceType pjrt_type(std::string_view name, std::string_view label) {
  return {name, label,
          [] {
            return kPlatform == pjrt::Platform::XlaCpu ? pjrt::plugin_installed(kPlatform)
                                                       : pjrt::hardware_present(kPlatform);
          },
          [](backends::Hosts* hosts) { return pjrt::make_pjrt_backend(kPlatform, hosts); }};
}

}  // namespace

std::span<const DeviceType> device_types() {
  static constexpr std::array types{
      DeviceType{"cpu", "CPU", [] { return true; }, [](backends::Hosts*) { return backends::cpu::make_cpu_backend(); }},
      pjrt_type<pjrt::Platform::Tpu>("tpu", "TPU"),
      pjrt_type<pjrt::Platform::Gpu>("gpu", "GPU"),
      pjrt_type<pjrt::Platform::XlaCpu>("xla-cpu", "XLA_CPU"),
  };
  return types;
}

void share_cores_among(int processes) { backends::cpu::share_cores_among(processes); }

backends::Backend& backend_of(const DeviceType& type, backends::Hosts* hosts) {
  static std::mutex mutex;
  static auto& opened =
      *new std::map<std::string_view, std::pair<std::shared_ptr<backends::Backend>, backends::Hosts*>>;
  const std::scoped_lock lock(mutex);
  auto& [backend, its_hosts] = opened[type.name];
  if (!backend) {
    backend = type.open(hosts);
    its_hosts = hosts;
  }
  if (hosts != nullptr && hosts != its_hosts) {
    reject("this host's {} devices are already in use by themselves; call Strategy::hosts() first", type.name);
  }
  return *backend;
}

}  // namespace tensor
}  // namespace kerata
