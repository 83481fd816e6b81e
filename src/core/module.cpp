#include "core/module.h"

#include <dlfcn.h>

#include "core/format.h"

namespace kerata {

std::filesystem::path library_folder() {
  static constexpr char kAnchor = 0;
  Dl_info library{};
  if (dladdr(&kAnchor, &library) == 0) return {};
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path();
}

void* find_in_module(std::string_view name, const char* symbol, std::string_view purpose) {
  const std::filesystem::path path = library_folder() / fmt::format("libkerata_{}.so", name);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    reject("this Kerata was built without {}: there is no {}", purpose, path.string());
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (address == nullptr) reject("cannot load what {} needs: {}", purpose, dlerror());
  return address;
}

}  // namespace kerata
