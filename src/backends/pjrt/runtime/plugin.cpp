#include "backends/pjrt/runtime/plugin.h"

#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include <cmath>
#include <regex>
#include "backends/does_not_fit.h"
#include "backends/pjrt/discovery.h"
#include "core/environment.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

// Plugins take these settings from the environment alone. What the user has set stays.
void prepare_environment(Platform platform, const std::filesystem::path& library) {
  setenv("TF_CPP_MIN_LOG_LEVEL", "1", /*replace=*/0);  // Warnings and errors only.
  if (platform == Platform::Tpu && !hardware_present(Platform::Tpu)) {
    // Otherwise libtpu asks a cloud metadata server what machine this is, and takes a machine-wide lock.
    for (const auto& [name, value] : {std::pair{"TPU_SKIP_MDS_QUERY", "1"},
                                      {"TPU_ACCELERATOR_TYPE", "v5litepod-8"},
                                      {"TPU_WORKER_HOSTNAMES", "localhost"},
                                      {"TPU_WORKER_ID", "0"},
                                      {"ALLOW_MULTIPLE_LIBTPU_LOAD", "1"},
                                      {"TPU_LOG_DIR", "disabled"}}) {
      setenv(name, value, /*replace=*/0);
    }
  }
  const std::string flags = environment_variable("XLA_FLAGS");
  if (platform == Platform::Gpu && flags.find("xla_gpu_cuda_data_dir") == std::string::npos) {
    // Where pip puts ptxas and libdevice, seen from jax_plugins/xla_cudaN/.
    const std::filesystem::path folder = library.parent_path();
    const std::filesystem::path cuda =
        folder.parent_path().parent_path() / "nvidia" / (folder.filename() == "xla_cuda12" ? "cuda_nvcc" : "cu13");
    if (std::error_code ignored; std::filesystem::is_directory(cuda, ignored)) {
      setenv("XLA_FLAGS", fmt::format("--xla_gpu_cuda_data_dir=\"{}\" {}", cuda.string(), flags).c_str(), 1);
    }
  }
}

template <class Args>
void destroy_with(const Plugin& plugin, PJRT_Error* (*function)(Args*), Args args) noexcept {
  PJRT_Error_Destroy_Args ignored{.struct_size = PJRT_Error_Destroy_Args_STRUCT_SIZE, .error = function(&args)};
  plugin.api().PJRT_Error_Destroy(&ignored);
}

PJRT_NamedValue named_slot(std::string_view name, PJRT_NamedValue_Type type) {
  return {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
          .name = name.data(),
          .name_size = name.size(),
          .type = type,
          .value_size = 1};
}

}  // namespace

#define KERATA_PJRT_DESTROY(Object, field)                                                    \
  void Destroy::operator()(PJRT_##Object* object) const noexcept {                            \
    destroy_with(*plugin, plugin->api().PJRT_##Object##_Destroy,                              \
                 {.struct_size = PJRT_##Object##_Destroy_Args_STRUCT_SIZE, .field = object}); \
  }
KERATA_PJRT_DESTROY(Buffer, buffer)
KERATA_PJRT_DESTROY(Client, client)
KERATA_PJRT_DESTROY(Event, event)
KERATA_PJRT_DESTROY(Executable, executable)
KERATA_PJRT_DESTROY(LoadedExecutable, executable)
KERATA_PJRT_DESTROY(TopologyDescription, topology)
#undef KERATA_PJRT_DESTROY

bool plugin_installed(Platform platform) { return find_plugin(platform).has_value(); }

const Plugin& Plugin::load(Platform platform) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::filesystem::path, Plugin>;  // Static objects may hold buffers to the end.
  const std::filesystem::path path = std::filesystem::absolute(require_plugin(platform));
  const std::scoped_lock lock(mutex);
  for (const auto& [known, plugin] : loaded) {
    // A library may be initialized only once, under however many names it is found.
    if (std::error_code ignored; known == path || std::filesystem::equivalent(known, path, ignored)) return plugin;
  }
  return loaded.emplace(path, Plugin(path, platform)).first->second;
}

Plugin::Plugin(std::filesystem::path path, Platform platform) : path_(std::move(path)) {
  const std::string fix =
      fmt::format("Run `{}`, or set KERATA_PJRT_PLUGIN to a plugin's library", install_command(platform));
  prepare_environment(platform, path_);
  void* library = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) reject("cannot load the PJRT plugin: {}. {}", dlerror(), fix);
  if (void* entry = dlsym(library, "GetPjrtApi")) api_ = reinterpret_cast<const PJRT_Api* (*)()>(entry)();
  if (api_ == nullptr) reject("{} is not a PJRT plugin: it has no GetPjrtApi. {}", path_.string(), fix);
  const PJRT_Api_Version& version = api_->pjrt_api_version;
  if (version.major_version != PJRT_API_MAJOR || version.minor_version < PJRT_API_MINOR) {
    reject("{} has version {}.{} of the PJRT interface, and Kerata needs {}.{} or a later {}.x. {}", path_.string(),
           version.major_version, version.minor_version, PJRT_API_MAJOR, PJRT_API_MINOR, PJRT_API_MAJOR, fix);
  }
  KERATA_PJRT_CALL(*this, Plugin_Initialize);
}

std::exception_ptr Plugin::take_error(PJRT_Error* error) const {
  if (error == nullptr) return nullptr;
  PJRT_Error_Message_Args message{.struct_size = PJRT_Error_Message_Args_STRUCT_SIZE, .error = error};
  api_->PJRT_Error_Message(&message);
  const std::string text(message.message, message.message_size);
  PJRT_Error_GetCode_Args code{.struct_size = PJRT_Error_GetCode_Args_STRUCT_SIZE, .error = error};
  api_->PJRT_Error_GetCode(&code);
  PJRT_Error_Destroy_Args destroy{.struct_size = PJRT_Error_Destroy_Args_STRUCT_SIZE, .error = error};
  api_->PJRT_Error_Destroy(&destroy);

  if (code.code != PJRT_Error_Code_RESOURCE_EXHAUSTED) {
    return std::make_exception_ptr(Error(fmt::format("{}: {}", path_.filename().string(), text)));
  }
  // The first line has the sizes. Pages of the largest allocations follow it.
  const std::string line = text.substr(0, text.find('\n'));
  std::vector<std::uint64_t> sizes;  // As in "Used 27.91G of 15.75G hbm".
  const std::regex size(R"((\d+\.\d+)([KMGT]))");
  for (std::sregex_iterator found(line.begin(), line.end(), size); found != std::sregex_iterator(); ++found) {
    const auto power = static_cast<double>(std::string_view("KMGT").find(found->str(2)) + 1);
    sizes.push_back(static_cast<std::uint64_t>(std::stod(found->str(1)) * std::pow(1024, power)));
  }
  if (sizes.size() >= 2 && sizes[0] > sizes[1]) {
    return std::make_exception_ptr(DoesNotFit("it does not fit the device: " + line, sizes[0], sizes[1]));
  }
  return std::make_exception_ptr(
      InputError("it does not fit the device; use a smaller batch or model, or a larger device. " + line));
}

void Plugin::when_ready(PJRT_Event* event, std::function<void(const std::exception_ptr&)> then) const {
  struct Waiter {
    const Plugin* plugin;
    std::function<void(const std::exception_ptr&)> then;
  };
  const PJRT_Event_OnReadyCallback notify = [](PJRT_Error* error, void* argument) {
    const std::unique_ptr<Waiter> waiter(static_cast<Waiter*>(argument));
    waiter->then(waiter->plugin->take_error(error));
  };
  const Owned<PJRT_Event> owned = own(event);  // The callback does not need the handle.
  auto waiter = std::make_unique<Waiter>(this, std::move(then));
  KERATA_PJRT_CALL(*this, Event_OnReady, .event = event, .callback = notify, .user_arg = waiter.get());
  std::ignore = waiter.release();
}

PJRT_NamedValue named_value(std::string_view name, bool value) {
  PJRT_NamedValue named = named_slot(name, PJRT_NamedValue_kBool);
  named.bool_value = value;
  return named;
}

PJRT_NamedValue named_value(std::string_view name, float value) {
  PJRT_NamedValue named = named_slot(name, PJRT_NamedValue_kFloat);
  named.float_value = value;
  return named;
}

PJRT_NamedValue named_value(std::string_view name, std::int64_t value) {
  PJRT_NamedValue named = named_slot(name, PJRT_NamedValue_kInt64);
  named.int64_value = value;
  return named;
}

PJRT_NamedValue named_value(std::string_view name, std::string_view text) {
  PJRT_NamedValue named = named_slot(name, PJRT_NamedValue_kString);
  named.string_value = text.data();
  named.value_size = text.size();
  return named;
}

PJRT_NamedValue named_value(std::string_view name, std::span<const std::int64_t> list) {
  PJRT_NamedValue named = named_slot(name, PJRT_NamedValue_kInt64List);
  named.int64_array_value = list.data();
  named.value_size = list.size();
  return named;
}

}  // namespace kerata::backends::pjrt
