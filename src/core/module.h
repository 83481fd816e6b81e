#pragma once

#include <filesystem>
#include <string_view>

namespace kerata {

// The folder that holds libkerata, and beside it the modules.
std::filesystem::path library_folder();

// The address of `symbol` in libkerata_NAME.so, which is loaded at its first use and never unloaded. A program that
// uses no module thus loads none of their libraries. Throws an InputError that names `purpose`, such as "MPI".
void* find_in_module(std::string_view name, const char* symbol, std::string_view purpose);

// A module's `extern "C"` function.
template <class Function>
Function& module_function(std::string_view name, const char* symbol, std::string_view purpose) {
  return *reinterpret_cast<Function*>(find_in_module(name, symbol, purpose));
}

}  // namespace kerata
