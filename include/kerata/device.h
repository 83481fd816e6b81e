#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/sharding.h"

namespace kerata {

namespace backends {
class Backend;
class Collectives;
}  // namespace backends

struct Device {
  std::string name;  ///< Such as "/TPU:0".
  std::string kind;  ///< Such as "TPU v5 lite".
  std::uint64_t memory_bytes = 0;
};

/// The devices of this machine, "/CPU:0" first, then those of the workers that a `ClusterResolver` has found.
std::vector<Device> list_devices();

/// Sets how many threads "/CPU:0" uses, before anything is computed. 0 is one for each core that the process may use.
void set_num_threads(int threads);
/// How many threads "/CPU:0" uses.
int num_threads();

/// Where a computation runs: devices of one type, one replica each.
class Placement {
 public:
  /// "/CPU:0".
  Placement();
  /// One device by its name, such as "/TPU:0" or "/job:worker/task:0/device:TPU:0". Throws if it is not there; it
  /// never falls back to another type. A short name of a type that this machine lacks means a worker's device.
  explicit Placement(std::string_view name);
  /// The first `replicas` devices of a type ("cpu", "xla-cpu", "gpu", "tpu" or "grpc://HOST:PORT"), or with 0 all.
  static Placement of_type(std::string_view type, int replicas = 0);
  /// A replica on each of these devices, which are of one type and on one machine.
  static Placement of_devices(const std::vector<std::string>& names);
  /// That of this thread's innermost scope, if there is one.
  static std::optional<Placement> current();

  /// These devices, and as many in each of the other processes. `Strategy::mpi()` and `Strategy::hosts()` make one.
  Placement across(backends::Collectives& ranks) const;
  /// The same devices, each of which keeps only a part of the larger variables.
  Placement sharded(Sharding sharding) const;
  Sharding sharding() const { return sharding_; }

  /// Those of all processes.
  int replicas() const;
  /// This process's number among them. 0 where it is the only one.
  int rank() const;
  /// The number of this process's first replica among those of all.
  int first_replica() const { return rank() * local_replicas(); }
  /// This process's devices alone.
  Placement local() const { return {type_, *backend_, devices_}; }
  /// Those of this process.
  int local_replicas() const { return static_cast<int>(devices_.size()); }
  /// The device of one of this process's replicas.
  Placement replica(int index) const;
  /// Such as "/TPU:0": the device of one of this process's replicas.
  std::string name(int replica = 0) const;
  /// Such as "xla-cpu", or a worker's address.
  std::string_view type() const { return type_; }
  /// Of one device.
  std::uint64_t memory_bytes() const;

  /// These three are for the library's own use.
  backends::Backend& backend() const { return *backend_; }
  const std::vector<int>& devices() const { return devices_; }
  backends::Collectives* collectives() const { return collectives_; }
  bool operator==(const Placement&) const = default;

 private:
  Placement(std::string_view type, backends::Backend& backend, std::vector<int> devices);

  std::string_view type_;
  backends::Backend* backend_;
  std::vector<int> devices_;
  backends::Collectives* collectives_ = nullptr;
  Sharding sharding_ = Sharding::None;
};

/// While it lives, this thread's operations run on the placement's first device, and models that are made live on
/// all its devices.
class [[nodiscard]] DeviceScope {
 public:
  explicit DeviceScope(Placement placement);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  std::optional<Placement> outer_;
};

/// Manual placement: `auto on = device("/TPU:0");`.
inline DeviceScope device(std::string_view name) { return DeviceScope(Placement(name)); }

}  // namespace kerata
