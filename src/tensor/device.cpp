#include "kerata/device.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

#include "core/format.h"
#include "tensor/registry.h"

namespace kerata {
namespace {

thread_local std::optional<Placement> scope_placement;

std::string device_name(const tensor::DeviceType& type, int index) { return fmt::format("/{}:{}", type.label, index); }

[[noreturn]] void reject_device(std::string_view wanted, std::string_view reason) {
  std::vector<std::string> names;
  for (const Device& device : list_devices()) names.push_back(device.name);
  reject("there is no device \"{}\": {}. The devices found are {}", wanted, reason, join(names));
}

const tensor::DeviceType& find_device_type(std::string_view name_or_label, std::string_view wanted) {
  const auto plain = [](unsigned char letter) { return letter == '_' ? '-' : std::tolower(letter); };
  std::vector<std::string> names;
  for (const tensor::DeviceType& type : tensor::device_types()) {
    if (std::ranges::equal(type.name, name_or_label, {}, plain, plain)) return type;
    names.emplace_back(type.name);
  }
  reject_device(wanted, fmt::format("the types are {}", join(names)));
}

backends::Backend& open_or_explain(const tensor::DeviceType& type, std::string_view wanted) {
  try {
    return tensor::backend_of(type);
  } catch (const InputError& error) {
    reject_device(wanted, error.what());
  }
}

}  // namespace

std::vector<Device> list_devices() {
  std::vector<Device> devices;
  for (const tensor::DeviceType& type : tensor::device_types()) {
    if (!type.is_present()) continue;
    try {
      int index = 0;
      for (const backends::DeviceDescription& found : tensor::backend_of(type).devices()) {
        devices.push_back({device_name(type, index++), found.kind, found.memory_bytes});
      }
    } catch (const Error& error) {
      warn("cannot use {}: {}", type.name, error.what());
    }
  }
  return devices;
}

Placement::Placement(std::string_view type, backends::Backend& backend, std::vector<int> devices)
    : type_(type), backend_(&backend), devices_(std::move(devices)) {}

Placement::Placement()
    : Placement(tensor::device_types()[0].name, tensor::backend_of(tensor::device_types()[0]), {0}) {}

Placement::Placement(std::string_view name) : Placement() {
  std::string_view rest = name;
  for (const std::string_view prefix : {"/", "device:"}) {
    if (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
  }
  const std::size_t colon = rest.find(':');
  int index = 0;
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(rest.data() + colon + 1, rest.data() + rest.size(), index);
    if (error != std::errc{} || end != rest.data() + rest.size()) reject_device(name, "a name looks like /TPU:0");
  }
  const tensor::DeviceType& type = find_device_type(rest.substr(0, colon), name);
  backends::Backend& backend = open_or_explain(type, name);
  const auto count = std::ssize(backend.devices());
  if (index < 0 || index >= count) reject_device(name, fmt::format("{} has {} device(s)", type.name, count));
  *this = Placement(type.name, backend, {index});
}

Placement Placement::of_type(std::string_view name, int replicas) {
  const tensor::DeviceType& type = find_device_type(name, name);
  backends::Backend& backend = open_or_explain(type, name);
  const auto count = static_cast<int>(backend.devices().size());
  if (replicas > 1 && &type == tensor::device_types().data()) {
    reject("cpu is one device that uses every core, so it takes 1 replica, not {}; xla-cpu has several", replicas);
  }
  if (replicas < 0 || replicas > count) {
    reject("{} replicas were asked for, but {} has {} device(s); ask for 1 to {}", replicas, type.name, count, count);
  }
  std::vector<int> devices(replicas == 0 ? count : replicas);
  std::iota(devices.begin(), devices.end(), 0);
  return {type.name, backend, std::move(devices)};
}

std::optional<Placement> Placement::current() { return scope_placement; }

Placement Placement::replica(int index) const {
  if (index < 0 || index >= replicas()) reject("there is no replica {} among {}", index, replicas());
  return {type_, *backend_, {devices_[index]}};
}

std::string Placement::name(int index) const {
  return device_name(find_device_type(type_, type_), replica(index).devices_.front());
}

std::uint64_t Placement::memory_bytes() const { return backend_->devices().at(devices_.front()).memory_bytes; }

DeviceScope::DeviceScope(Placement placement) : outer_(std::exchange(scope_placement, std::move(placement))) {}

DeviceScope::~DeviceScope() { scope_placement = std::move(outer_); }

}  // namespace kerata
