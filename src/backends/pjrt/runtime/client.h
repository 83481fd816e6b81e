#pragma once

#include <future>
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
  explicit Client(Platform platform);

  const Plugin& plugin() const { return plugin_; }
  PJRT_Client* handle() const { return handle_.get(); }
  const std::vector<DeviceDescription>& devices() const { return descriptions_; }
  // The plugin's own number for a device. Throws an InputError if there is no such device.
  int device_id(int device) const;

  Buffer upload(const Array& array, int device) const;
  std::future<Array> download(const Buffer& buffer) const;

 private:
  void expect_platform(Platform platform) const;
  PJRT_Device* device_handle(int device) const;
  PJRT_DeviceDescription* description_handle(int device) const;
  DeviceDescription describe(int device, Platform platform) const;

  const Plugin& plugin_;
  Owned<PJRT_Client> handle_;
  std::span<PJRT_Device* const> devices_;
  std::vector<DeviceDescription> descriptions_;
};

}  // namespace kerata::backends::pjrt
