#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerata {

namespace backends {
class Backend;
}

struct Device {
  std::string name;  ///< Such as "/TPU:0".
  std::string kind;  ///< Such as "TPU v5 lite".
  std::uint64_t memory_bytes = 0;
};

/// The devices of this machine that Kerata can use. "/CPU:0" comes first.
std::vector<Device> list_devices();

/// Sets how many threads "/CPU:0" uses, before anything is computed. 0 is one for each core that the process may use.
void set_num_threads(int threads);
int num_threads();

/// Where a computation runs: devices of one type, one replica each.
class Placement {
 public:
  /// "/CPU:0".
  Placement();
  /// One device by its name, such as "/TPU:0". Throws if it is not there; it never falls back to another.
  explicit Placement(std::string_view name);
  /// The first `replicas` devices of a type ("cpu", "xla-cpu", "gpu" or "tpu"), or with 0 all of them.
  static Placement of_type(std::string_view type, int replicas = 0);
  /// That of this thread's innermost scope, if there is one.
  static std::optional<Placement> current();

  int replicas() const { return static_cast<int>(devices_.size()); }
  /// The device of one replica.
  Placement replica(int index) const;
  std::string name(int replica = 0) const;
  /// Such as "xla-cpu".
  std::string_view type() const { return type_; }
  std::uint64_t memory_bytes() const;

  backends::Backend& backend() const { return *backend_; }
  const std::vector<int>& devices() const { return devices_; }
  bool operator==(const Placement&) const = default;

 private:
  Placement(std::string_view type, backends::Backend& backend, std::vector<int> devices);

  std::string_view type_;
  backends::Backend* backend_;
  std::vector<int> devices_;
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
