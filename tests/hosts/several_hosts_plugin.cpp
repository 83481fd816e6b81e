// A PJRT plugin for several hosts, made of XLA's CPU plugin, which has no collectives between processes.
//
// Each process has the devices of all hosts, but shows only its own as addressable, with ids that run against the order
// of the hosts. To launch a program that spans hosts, they swap their arguments through the key-value store, and each
// computes all replicas. It aborts where a caller breaks PJRT's contract, and waits for ever for a host that is gone.

#include <dlfcn.h>
#include <pjrt_c_api.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <string>
#include <vector>

#define CALL(name, ...) \
  call(real.PJRT_##name, PJRT_##name##_Args{.struct_size = PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__})

namespace {

PJRT_Api real, shown;
PJRT_Client_Create_Args creation;
std::int64_t node = 0, nodes = 1, launches = 0;
std::vector<PJRT_Device*> own_devices;
std::map<PJRT_Device*, std::int64_t> owners;

void require(bool holds, const char* contract) {
  if (holds) return;
  std::fprintf(stderr, "PJRT's contract is broken: %s\n", contract);
  std::abort();
}

template <class Args>
Args call(PJRT_Error* (*function)(Args*), Args args) {
  require(function(&args) == nullptr, "the real plugin refuses a call");
  return args;
}

void await(PJRT_Event* event) {
  CALL(Event_Await, .event = event);
  CALL(Event_Destroy, .event = event);
}

PJRT_Error_Code last_code;
PJRT_CallbackError note_error = [](PJRT_Error_Code code, const char*, std::size_t) {
  last_code = code;
  return reinterpret_cast<PJRT_Error*>(&last_code);
};

void hang_if(const PJRT_Error* error) {
  if (error == nullptr) return;
  for (;;) pause();
}

void put(const std::string& key, const std::string& value) {
  PJRT_KeyValuePutCallback_Args args{PJRT_KeyValuePutCallback_Args_STRUCT_SIZE,
                                     nullptr,
                                     key.data(),
                                     key.size(),
                                     value.data(),
                                     value.size(),
                                     &note_error,
                                     creation.kv_put_user_arg};
  hang_if(creation.kv_put_callback(&args));
}

std::string get(const std::string& key) {
  constexpr int kHour = 3'600'000;
  PJRT_KeyValueGetCallback_Args args{PJRT_KeyValueGetCallback_Args_STRUCT_SIZE,
                                     nullptr,
                                     key.data(),
                                     key.size(),
                                     kHour,
                                     &note_error,
                                     creation.kv_get_user_arg};
  hang_if(creation.kv_get_callback(&args));
  std::string value(args.value, args.value_size);
  args.value_deleter_callback(args.value);
  return value;
}

// By node.
std::vector<std::string> swap_with_all(const std::string& topic, const std::string& own) {
  put(topic + "/" + std::to_string(node), own);
  std::vector<std::string> all(nodes);
  for (std::int64_t other = 0; other < nodes; ++other)
    all[other] = other == node ? own : get(topic + "/" + std::to_string(other));
  return all;
}

void join_other_nodes() {
  require(creation.kv_get_callback != nullptr && creation.kv_try_get_callback != nullptr &&
              creation.kv_put_callback != nullptr,
          "several nodes need a store");
  require(node >= 0 && node < nodes, "node_id is below num_nodes");
  const std::string key = "never set & odd?";
  PJRT_KeyValueTryGetCallback_Args absent{PJRT_KeyValueTryGetCallback_Args_STRUCT_SIZE,
                                          nullptr,
                                          key.data(),
                                          key.size(),
                                          &note_error,
                                          creation.kv_try_get_user_arg};
  require(creation.kv_try_get_callback(&absent) != nullptr &&
              (last_code == PJRT_Error_Code_NOT_FOUND || last_code == PJRT_Error_Code_UNAVAILABLE),
          "a missing key is NOT_FOUND");
  for (const std::string& count : swap_with_all("topology", std::to_string(nodes)))
    require(count == std::to_string(nodes), "all nodes agree on num_nodes");
}

PJRT_Error* create_client(PJRT_Client_Create_Args* args) {
  creation = *args;
  PJRT_NamedValue count{};
  for (const PJRT_NamedValue& option : std::span(args->create_options, args->num_options)) {
    const std::string_view name(option.name, option.name_size);
    require(option.type == PJRT_NamedValue_kInt64, "these options are int64");
    if (name == "node_id") node = option.int64_value;
    if (name == "num_nodes") nodes = option.int64_value;
    if (name == "cpu_device_count") count = option;
  }
  if (nodes > 1) join_other_nodes();
  const std::int64_t each = count.int64_value;
  count.int64_value *= nodes;
  args->client = creation.client = CALL(Client_Create, .create_options = &count, .num_options = 1).client;
  const auto all = CALL(Client_Devices, .client = args->client);
  for (std::int64_t id = 0; id < count.int64_value; ++id) {
    owners[all.devices[id]] = nodes - 1 - id / each;
    if (owners[all.devices[id]] == node) own_devices.push_back(all.devices[id]);
  }
  return nullptr;
}

std::string bytes_of(PJRT_Buffer* buffer) {
  std::string bytes(CALL(Buffer_ToHostBuffer, .src = buffer).dst_size, '\0');
  if (!bytes.empty())
    await(CALL(Buffer_ToHostBuffer, .src = buffer, .dst = bytes.data(), .dst_size = bytes.size()).event);
  return bytes;
}

// Takes the bytes for a buffer like this one off the front of `rest`.
PJRT_Buffer* upload_like(PJRT_Buffer* like, std::string_view& rest, PJRT_Device* device) {
  const auto shape = CALL(Buffer_Dimensions, .buffer = like);
  const std::size_t size = CALL(Buffer_ToHostBuffer, .src = like).dst_size;
  const auto made =
      CALL(Client_BufferFromHostBuffer, .client = creation.client, .data = rest.data(),
           .type = CALL(Buffer_ElementType, .buffer = like).type, .dims = shape.dims, .num_dims = shape.num_dims,
           .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall, .device = device);
  await(made.done_with_host_buffer);
  rest.remove_prefix(size);
  return made.buffer;
}

// A device that `kerata check` must not pass: its floats are a thousandth off.
PJRT_Error* upload_wrongly(PJRT_Client_BufferFromHostBuffer_Args* args) {
  if (args->type != PJRT_Buffer_Type_F32) return real.PJRT_Client_BufferFromHostBuffer(args);
  std::int64_t count = 1;
  for (const std::int64_t size : std::span(args->dims, args->num_dims)) count *= size;
  std::vector<float> values(static_cast<const float*>(args->data), static_cast<const float*>(args->data) + count);
  for (float& value : values) value *= 1.001F;
  args->data = values.data();
  args->host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  return real.PJRT_Client_BufferFromHostBuffer(args);
}

std::size_t outputs_of(PJRT_LoadedExecutable* loaded) {
  PJRT_Executable* executable = CALL(LoadedExecutable_GetExecutable, .loaded_executable = loaded).executable;
  const std::size_t count = CALL(Executable_NumOutputs, .executable = executable).num_outputs;
  CALL(Executable_Destroy, .executable = executable);
  return count;
}

// Each node's arguments, replica after replica.
std::vector<std::string> swap_arguments(const PJRT_LoadedExecutable_Execute_Args& args) {
  require(args.options->launch_id != 0, "a launch across nodes has an id");
  const std::string heading = std::to_string(args.options->launch_id) + ":";
  std::string own = heading;
  for (PJRT_Buffer* const* list : std::span(args.argument_lists, args.num_devices)) {
    for (PJRT_Buffer* buffer : std::span(list, args.num_args)) own += bytes_of(buffer);
  }
  std::vector<std::string> all = swap_with_all("launch/" + std::to_string(++launches), own);
  for (std::string& theirs : all) {
    require(theirs.starts_with(heading) && theirs.size() == own.size(),
            "all nodes launch the same programs in one order");
    theirs.erase(0, heading.size());
  }
  return all;
}

PJRT_Error* execute(PJRT_LoadedExecutable_Execute_Args* args) {
  const auto listed = CALL(LoadedExecutable_AddressableDevices, .executable = args->executable);
  const std::span devices(listed.addressable_devices, listed.num_addressable_devices);
  const auto is_own = [](PJRT_Device* device) { return owners.at(device) == node; };
  require(std::ranges::count_if(devices, is_own) == static_cast<std::ptrdiff_t>(args->num_devices),
          "a launch has arguments for each addressable device");
  if (devices.size() == args->num_devices) return real.PJRT_LoadedExecutable_Execute(args);

  const std::vector<std::string> sent = swap_arguments(*args);
  std::vector<std::string_view> rests(sent.begin(), sent.end());
  const std::size_t outputs = outputs_of(args->executable);
  std::vector<std::vector<PJRT_Buffer*>> foreign(devices.size());  // Arguments, then outputs.
  std::vector<PJRT_Buffer* const*> argument_lists;
  std::vector<PJRT_Buffer**> output_lists;
  for (std::size_t replica = 0, own = 0; replica < devices.size(); ++replica) {
    if (is_own(devices[replica])) {
      argument_lists.push_back(args->argument_lists[own]);
      output_lists.push_back(args->output_lists[own++]);
      continue;
    }
    for (PJRT_Buffer* like : std::span(args->argument_lists[0], args->num_args)) {
      foreign[replica].push_back(upload_like(like, rests[owners.at(devices[replica])], devices[replica]));
    }
    foreign[replica].resize(args->num_args + outputs);
    argument_lists.push_back(foreign[replica].data());
    output_lists.push_back(foreign[replica].data() + args->num_args);
  }
  std::vector<PJRT_Event*> events(devices.size());
  CALL(LoadedExecutable_Execute, .executable = args->executable, .options = args->options,
       .argument_lists = argument_lists.data(), .num_devices = devices.size(), .num_args = args->num_args,
       .output_lists = output_lists.data(), .device_complete_events = events.data());
  for (std::size_t replica = 0, own = 0; replica < devices.size(); ++replica) {
    if (is_own(devices[replica])) {
      args->device_complete_events[own++] = events[replica];
      continue;
    }
    await(events[replica]);
    for (PJRT_Buffer* buffer : foreign[replica]) CALL(Buffer_Destroy, .buffer = buffer);
  }
  return nullptr;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {  // NOLINT(readability-identifier-naming)
  const char* path = std::getenv("KERATA_TEST_REAL_PLUGIN");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (library == nullptr) return nullptr;
  shown = real = *reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  shown.PJRT_Client_Create = create_client;
  shown.PJRT_LoadedExecutable_Execute = execute;
  shown.PJRT_Client_AddressableDevices = [](PJRT_Client_AddressableDevices_Args* args) -> PJRT_Error* {
    args->addressable_devices = own_devices.data();
    args->num_addressable_devices = own_devices.size();
    return nullptr;
  };
  shown.PJRT_Client_BufferFromHostBuffer = [](PJRT_Client_BufferFromHostBuffer_Args* args) {
    require(owners.at(args->device) == node, "a buffer goes to an addressable device");
    return std::getenv("KERATA_TEST_FAULTY") != nullptr ? upload_wrongly(args)
                                                        : real.PJRT_Client_BufferFromHostBuffer(args);
  };
  return &shown;
}
