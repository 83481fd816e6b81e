#include "kerata/device.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "backends/collectives.h"
#include "core/format.h"
#include "tensor/cluster.h"
#include "tensor/device_name.h"
#include "tensor/registry.h"

namespace kerata {
namespace {

using tensor::reject_device;

thread_local std::optional<Placement> scope_placement;

std::string device_name(const tensor::DeviceType& type, int index) { return fmt::format("/{}:{}", type.label, index); }

bool is_same_type(std::string_view a, std::string_view b) {
  const auto plain = [](unsigned char letter) { return letter == '_' ? '-' : std::tolower(letter); };
  return std::ranges::equal(a, b, {}, plain, plain);
}

const tensor::DeviceType& find_device_type(std::string_view name_or_label, std::string_view wanted) {
  std::vector<std::string> names;
  for (const tensor::DeviceType& type : tensor::device_types()) {
    if (is_same_type(type.name, name_or_label)) return type;
    names.emplace_back(type.name);
  }
  reject_device(wanted, fmt::format("the types are {}, and a worker is grpc://HOST:PORT", join(names)));
}

// The worker that holds the device, or none if this machine does.
std::optional<tensor::Task> find_task(const tensor::ParsedName& parsed, const tensor::DeviceType& type,
                                      std::string_view name) {
  const auto offers_type = [&](const tensor::Task& task) { return task.backend->devices()[0].type == type.label; };
  if (!parsed.task) {
    const std::vector<tensor::Task> tasks = tensor::known_tasks();
    const auto found = std::ranges::find_if(tasks, offers_type);
    if (parsed.names_job || found == tasks.end() || type.is_present()) return std::nullopt;
    return tensor::connect_task(found->address);
  }
  if (tensor::known_tasks().empty()) tensor::connect_tasks(tensor::cluster_in_environment());
  const std::vector<tensor::Task> tasks = tensor::known_tasks();
  if (tasks.empty()) {
    reject_device(name, "no worker is known; make a ClusterResolver(\"grpc://HOST:PORT\"), or set KERATA_CLUSTER");
  }
  if (*parsed.task < 0 || *parsed.task >= std::ssize(tasks)) {
    reject_device(name, fmt::format("there are {} worker(s)", tasks.size()));
  }
  const tensor::Task task = tensor::connect_task(tasks[*parsed.task].address);
  if (!offers_type(task)) reject_device(name, fmt::format("{} offers no {}", task.address, type.label));
  return task;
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
  for (const tensor::Task& task : tensor::known_tasks()) std::ranges::move(task.devices(), std::back_inserter(devices));
  return devices;
}

Placement::Placement(std::string_view type, backends::Backend& backend, std::vector<int> devices)
    : type_(type), backend_(&backend), devices_(std::move(devices)) {}

Placement::Placement()
    : Placement(tensor::device_types()[0].name, tensor::backend_of(tensor::device_types()[0]), {0}) {}

Placement::Placement(std::string_view name) : Placement() {
  const tensor::ParsedName parsed = tensor::parse_device_name(name);
  const tensor::DeviceType& type = find_device_type(parsed.type, name);
  const std::optional<tensor::Task> task = find_task(parsed, type, name);
  type_ = task ? task->address : type.name;
  backend_ = task ? task->backend : &open_or_explain(type, name);
  const auto count = std::ssize(backend_->devices());
  if (parsed.index < 0 || parsed.index >= count) reject_device(name, fmt::format("{} has {} device(s)", type_, count));
  devices_ = {parsed.index};
}

Placement Placement::of_type(std::string_view name, int replicas) {
  Placement placement;
  if (tensor::is_worker_address(name)) {
    const tensor::Task task = tensor::connect_task(name);
    placement = {task.address, *task.backend, {}};
  } else {
    const tensor::DeviceType& type = find_device_type(name, name);
    if (replicas > 1 && &type == tensor::device_types().data()) {
      reject("cpu is one device that uses every core, so it takes 1 replica, not {}; xla-cpu has several", replicas);
    }
    placement = {type.name, open_or_explain(type, name), {}};
  }
  const auto count = static_cast<int>(placement.backend().devices().size());
  if (replicas < 0 || replicas > count) {
    reject("{} replicas were asked for, but {} has {} device(s); ask for 1 to {}", replicas, placement.type(), count,
           count);
  }
  placement.devices_.resize(replicas == 0 ? count : replicas);
  std::iota(placement.devices_.begin(), placement.devices_.end(), 0);
  return placement;
}

Placement Placement::of_devices(const std::vector<std::string>& names) {
  if (names.empty()) reject("expected at least one device");
  Placement all(names.front());
  all.devices_.clear();
  for (const std::string& name : names) {
    const Placement one(name);
    if (one.backend_ != all.backend_) {
      reject("replicas must be of one type and on one machine, but {} and {} are not", names.front(), name);
    }
    if (std::ranges::count(all.devices_, one.devices_[0]) > 0) reject("the device {} is named twice", name);
    all.devices_.push_back(one.devices_[0]);
  }
  return all;
}

std::optional<Placement> Placement::current() { return scope_placement; }

Placement Placement::across(backends::Collectives& ranks) const {
  Placement placement = *this;
  placement.collectives_ = &ranks;
  return placement;
}

Placement Placement::sharded(Sharding sharding) const {
  Placement placement = *this;
  if (replicas() > 1) placement.sharding_ = sharding;
  return placement;
}

int Placement::replicas() const { return local_replicas() * (collectives_ != nullptr ? collectives_->size() : 1); }
int Placement::rank() const { return collectives_ != nullptr ? collectives_->rank() : 0; }

Placement Placement::replica(int index) const {
  if (index < 0 || index >= local_replicas()) reject("there is no replica {} among {}", index, local_replicas());
  return {type_, *backend_, {devices_[index]}};
}

std::string Placement::name(int index) const {
  const int device = replica(index).devices_.front();
  for (tensor::Task task : tensor::known_tasks()) {
    if (task.address != type_) continue;
    task.backend = backend_;  // Its connection may have been replaced since.
    return task.devices()[device].name;
  }
  return device_name(find_device_type(type_, type_), device);
}

std::uint64_t Placement::memory_bytes() const { return backend_->devices().at(devices_.front()).memory_bytes; }

DeviceScope::DeviceScope(Placement placement) : outer_(std::exchange(scope_placement, std::move(placement))) {}

DeviceScope::~DeviceScope() { scope_placement = std::move(outer_); }

}  // namespace kerata
