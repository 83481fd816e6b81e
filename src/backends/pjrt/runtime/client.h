#pragma once

#include <future>
#include <mutex>
#include <vector>

#include "backends/pjrt/runtime/plugin.h"

namespace kerata::backends::pjrt {

struct PluginBuffer final : DeviceBuffer {
  PluginBuffer(Owned<PJRT_Buffer> handle, graph::Type type) : handle(std::move(handle)), type(std::move(type)) {}

  Owned<PJRT_Buffer> handle;
  graph::Type type;
};

// A plugin's hold on this machine's devices, and transfers to and from them.
class Client {
 public:
  // Throws an InputError if the devices cannot be had.
  Client(Platform platform, Hosts* hosts);

  const Plugin& plugin() const { return plugin_; }
  PJRT_Client* handle() const { return handle_.get(); }
  const std::vector<DeviceDescription>& devices() const { return descriptions_; }
  // The plugin's own number for a device. Throws an InputError if there is no such device.
  int device_id(int device) const;

  Buffer upload(const Array& array, int device) const;
  std::future<Array> download(const Buffer& buffer) const;

  // Held while a program of several replicas is launched. Two that started in different orders on two devices would
  // each wait in an all-reduce for the device that the other has.
  std::unique_lock<std::mutex> take_turn_to_launch() const { return std::unique_lock(launching_); }
  // Programs that span hosts are matched by this number, so all hosts must launch them in one order.
  int next_launch_id() const { return ++launches_; }

 private:
  void expect_devices_of_others(const Hosts& hosts) const;
  void expect_platform(Platform platform) const;
  PJRT_Device* device_handle(int device) const;
  PJRT_DeviceDescription* description_handle(int device) const;
  DeviceDescription describe(int device, Platform platform) const;
  std::uint64_t memory_of(int device) const;

  const Plugin& plugin_;
  Owned<PJRT_Client> handle_;
  std::span<PJRT_Device* const> devices_;
  std::vector<DeviceDescription> descriptions_;
  mutable std::mutex launching_;
  mutable int launches_ = 0;
};

}  // namespace kerata::backends::pjrt
