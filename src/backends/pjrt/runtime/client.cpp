#include "backends/pjrt/runtime/client.h"

#include <charconv>
#include <numeric>

#include "backends/pjrt/runtime/key_values.h"
#include "core/environment.h"
#include "core/format.h"
#include "core/memory.h"

namespace kerata::backends::pjrt {
namespace {

std::int64_t xla_cpu_device_count() {
  constexpr std::int64_t kDefault = 8;  // As many as a TPU host has.
  constexpr std::int64_t kMost = 256;
  const std::string text = environment_variable("KERATA_XLA_CPU_DEVICES");
  if (text.empty()) return kDefault;
  std::int64_t count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > kMost) {
    reject("KERATA_XLA_CPU_DEVICES must be a number from 1 to {}, found \"{}\"", kMost, text);
  }
  return count;
}

std::vector<PJRT_NamedValue> client_options(Platform platform) {
  if (platform == Platform::XlaCpu) return {named_value("cpu_device_count", xla_cpu_device_count())};
  // A GPU may be shared, so its memory is taken as it is needed.
  if (platform == Platform::Gpu) return {named_value("preallocate", false), named_value("memory_fraction", 0.9F)};
  return {};
}

const char* device_type(Platform platform) {
  return platform == Platform::XlaCpu ? "XLA_CPU" : platform == Platform::Gpu ? "GPU" : "TPU";
}

PJRT_Buffer_Type buffer_type(DType dtype) {
  switch (dtype) {
    case DType::Bool: return PJRT_Buffer_Type_PRED;
    case DType::Int8: return PJRT_Buffer_Type_S8;
    case DType::Int16: return PJRT_Buffer_Type_S16;
    case DType::Int32: return PJRT_Buffer_Type_S32;
    case DType::UInt8: return PJRT_Buffer_Type_U8;
    case DType::UInt16: return PJRT_Buffer_Type_U16;
    case DType::UInt32: return PJRT_Buffer_Type_U32;
    case DType::Float16: return PJRT_Buffer_Type_F16;
    case DType::BFloat16: return PJRT_Buffer_Type_BF16;
    case DType::Float32: break;
  }
  return PJRT_Buffer_Type_F32;
}

}  // namespace

Client::Client(Platform platform, Hosts* hosts) : plugin_(Plugin::load(platform)) {
  std::vector<PJRT_NamedValue> options = client_options(platform);
  if (hosts != nullptr && platform != Platform::Tpu) {  // libtpu knows its place in the slice.
    options.push_back(named_value("node_id", std::int64_t{hosts->rank()}));
    options.push_back(named_value("num_nodes", std::int64_t{hosts->size()}));
  }
  PJRT_Client_Create_Args creation{.struct_size = PJRT_Client_Create_Args_STRUCT_SIZE,
                                   .create_options = options.data(),
                                   .num_options = options.size()};
  if (hosts != nullptr) offer_store(*hosts, creation);
  try {
    handle_ = plugin_.own(plugin_.call(plugin_.api().PJRT_Client_Create, creation).client);
  } catch (const Error& error) {
    reject("cannot start {} devices with {}: {}", device_type(platform), plugin_.path().string(), error.what());
  }
  expect_platform(platform);
  const auto found = KERATA_PJRT_CALL(plugin_, Client_AddressableDevices, .client = handle());
  devices_ = {found.addressable_devices, found.num_addressable_devices};
  for (int device = 0; device < std::ssize(devices_); ++device) descriptions_.push_back(describe(device, platform));
  if (hosts != nullptr) expect_devices_of_others(*hosts);
}

void Client::expect_devices_of_others(const Hosts& hosts) const {
  const std::size_t seen = KERATA_PJRT_CALL(plugin_, Client_Devices, .client = handle()).num_devices;
  if (seen > devices_.size()) return;
  reject("{} sees only this host's {} device(s), and not those of the other {}: it cannot compute across these hosts",
         plugin_.path().filename().string(), seen, hosts.size() - 1);
}

void Client::expect_platform(Platform platform) const {
  const auto reply = KERATA_PJRT_CALL(plugin_, Client_PlatformName, .client = handle());
  const std::string_view name(reply.platform_name, reply.platform_name_size);
  if (platform != (name == "cpu" ? Platform::XlaCpu : name == "tpu" ? Platform::Tpu : Platform::Gpu)) {
    reject("{} is a plugin for \"{}\", not for {} devices: correct KERATA_PJRT_PLUGIN", plugin_.path().string(), name,
           device_type(platform));
  }
}

PJRT_Device* Client::device_handle(int device) const {
  if (device < 0 || device >= std::ssize(devices_)) {
    reject("there is no device {}: {} has {}", device, plugin_.path().filename().string(), devices_.size());
  }
  return devices_[device];
}

PJRT_DeviceDescription* Client::description_handle(int device) const {
  return KERATA_PJRT_CALL(plugin_, Device_GetDescription, .device = device_handle(device)).device_description;
}

int Client::device_id(int device) const {
  return KERATA_PJRT_CALL(plugin_, DeviceDescription_Id, .device_description = description_handle(device)).id;
}

DeviceDescription Client::describe(int device, Platform platform) const {
  const auto kind = KERATA_PJRT_CALL(plugin_, DeviceDescription_Kind, .device_description = description_handle(device));
  DeviceDescription description{device_type(platform), std::string(kind.device_kind, kind.device_kind_size)};
  description.memory_bytes = platform == Platform::XlaCpu ? memory_limit() : memory_of(device);
  return description;
}

// 0 if the plugin does not tell, which it need not.
std::uint64_t Client::memory_of(int device) const try {
  const auto memory = KERATA_PJRT_CALL(plugin_, Device_MemoryStats, .device = device_handle(device));
  return memory.bytes_limit_is_set ? memory.bytes_limit : 0;
} catch (const Error&) {
  return 0;
}

Buffer Client::upload(const Array& array, int device) const {
  const std::vector<std::int64_t>& sizes = array.shape().sizes();
  const auto transfer =
      KERATA_PJRT_CALL(plugin_, Client_BufferFromHostBuffer, .client = handle(), .data = array.bytes().data(),
                       .type = buffer_type(array.dtype()), .dims = sizes.data(), .num_dims = sizes.size(),
                       .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes,
                       .device = device_handle(device));
  Buffer buffer =
      std::make_shared<PluginBuffer>(plugin_.own(transfer.buffer), graph::Type{array.dtype(), array.shape()});
  // This copy of the array keeps its memory alive and unchanged. An error shows when the buffer is used.
  plugin_.when_ready(transfer.done_with_host_buffer, [array](const std::exception_ptr&) {});
  return buffer;
}

std::future<Array> Client::download(const Buffer& buffer) const {
  struct Download {
    Array array;
    std::promise<Array> promise;
  };
  const auto& source = dynamic_cast<const PluginBuffer&>(*buffer);
  const auto download = std::make_shared<Download>(Array::uninitialized(source.type.shape, source.type.dtype));
  std::future<Array> future = download->promise.get_future();

  // Without this, a TPU sends its own layout.
  std::vector<std::int64_t> minor_to_major(source.type.shape.rank());
  std::iota(minor_to_major.rbegin(), minor_to_major.rend(), 0);
  PJRT_Buffer_MemoryLayout row_major{.struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE,
                                     .tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                                               .minor_to_major = minor_to_major.data(),
                                               .minor_to_major_size = minor_to_major.size()},
                                     .type = PJRT_Buffer_MemoryLayout_Type_Tiled};
  const std::span<std::byte> bytes = download->array.mutable_bytes();
  const auto transfer = KERATA_PJRT_CALL(plugin_, Buffer_ToHostBuffer, .src = source.handle.get(),
                                         .host_layout = &row_major, .dst = bytes.data(), .dst_size = bytes.size());
  plugin_.when_ready(transfer.event, [download](const std::exception_ptr& failure) {
    failure ? download->promise.set_exception(failure) : download->promise.set_value(std::move(download->array));
  });
  return future;
}

}  // namespace kerata::backends::pjrt
