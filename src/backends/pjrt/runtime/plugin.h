#pragma once

#include <pjrt_c_api.h>

#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "backends/pjrt/pjrt_backend.h"

// Calls PJRT_`name` with the given fields, throws if it fails, and gives back its arguments, which hold its results.
#define KERATA_PJRT_CALL(plugin, name, ...) \
  (plugin).call((plugin).api().PJRT_##name, \
                PJRT_##name##_Args{.struct_size = PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__})

namespace kerata::backends::pjrt {

class Plugin;

// Hands an object back to the plugin that made it.
struct Destroy {
  void operator()(PJRT_Buffer* buffer) const noexcept;
  void operator()(PJRT_Client* client) const noexcept;
  void operator()(PJRT_Event* event) const noexcept;
  void operator()(PJRT_Executable* executable) const noexcept;
  void operator()(PJRT_LoadedExecutable* executable) const noexcept;
  void operator()(PJRT_TopologyDescription* topology) const noexcept;

  const Plugin* plugin = nullptr;
};

template <class Object>
using Owned = std::unique_ptr<Object, Destroy>;

// A plugin's library. Its threads may outlive anything of ours, so it stays loaded until the process ends.
class Plugin {
 public:
  // Throws an InputError if the plugin is missing, is no plugin, or is too old.
  static const Plugin& load(Platform platform);

  const PJRT_Api& api() const { return *api_; }
  const std::filesystem::path& path() const { return path_; }

  template <class Args>
  Args call(PJRT_Error* (*function)(Args*), Args args) const {
    if (const std::exception_ptr failure = take_error(function(&args))) std::rethrow_exception(failure);
    return args;
  }

  template <class Object>
  Owned<Object> own(Object* object) const {
    return Owned<Object>(object, Destroy{this});
  }

  // Frees `error`. Running out of memory is an InputError, anything else an Error, and no error is null.
  std::exception_ptr take_error(PJRT_Error* error) const;

  // Takes `event`, and calls `then`, on any thread, with its error or with null.
  void when_ready(PJRT_Event* event, std::function<void(const std::exception_ptr&)> then) const;

 private:
  Plugin(std::filesystem::path path, Platform platform);

  std::filesystem::path path_;
  const PJRT_Api* api_ = nullptr;
};

// An option for a client or a topology. It points into `name`, and into a text or a list.
PJRT_NamedValue named_value(std::string_view name, bool value);
PJRT_NamedValue named_value(std::string_view name, float value);
PJRT_NamedValue named_value(std::string_view name, std::int64_t value);
PJRT_NamedValue named_value(std::string_view name, std::string_view text);
PJRT_NamedValue named_value(std::string_view name, std::span<const std::int64_t> list);

}  // namespace kerata::backends::pjrt
