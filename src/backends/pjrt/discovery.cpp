#include "backends/pjrt/discovery.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>

#include "core/environment.h"
#include "core/format.h"
#include "core/module.h"

namespace kerata::backends::pjrt {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

struct PluginFile {
  Platform platform;
  std::string_view hint;  // A library with this in its name is for the platform.
  std::string_view path;  // Within a folder of pip's.
};

constexpr std::array<PluginFile, 4> kPluginFiles{{
    {Platform::Tpu, "tpu", "libtpu/libtpu.so"},
    {Platform::Gpu, "cuda", "jax_plugins/xla_cuda13/xla_cuda_plugin.so"},
    {Platform::Gpu, "gpu", "jax_plugins/xla_cuda12/xla_cuda_plugin.so"},
    {Platform::XlaCpu, "cpu", "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"},
}};

constexpr std::string_view kPluginFolder = "share/kerata/plugins";  // Under a prefix.

// Google also makes network cards, so the vendor alone does not tell.
constexpr std::string_view kGoogleVendor = "0x1ae0";
constexpr std::array<std::string_view, 8> kTpuDevices{"0x0027", "0x005e", "0x0062", "0x0063",
                                                      "0x006f", "0x0076", "0x007c", "0x0083"};

bool path_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Paths folder_entries(const fs::path& folder) {
  std::error_code error;
  Paths entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::string first_word(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

Paths path_list(const char* variable) {
  Paths paths;
  std::istringstream list(environment_variable(variable));
  for (std::string path; std::getline(list, path, ':');) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

// The names of the versions that pyenv's shims would run here. One may stand for its latest release, as 3.12 does.
Paths chosen_pyenv_versions(const fs::path& pyenv) {
  if (Paths named = path_list("PYENV_VERSION"); !named.empty()) return named;
  std::error_code ignored;
  fs::path folder = fs::current_path(ignored);
  while (!path_exists(folder / ".python-version") && folder.has_relative_path()) folder = folder.parent_path();
  std::ifstream file(path_exists(folder / ".python-version") ? folder / ".python-version" : pyenv / "version");
  return {std::istream_iterator<std::string>(file), {}};
}

// Where the `python3` in `bin` may be installed: there, or behind a link or a shim of pyenv's.
Paths python_prefixes(const fs::path& bin) {
  const fs::path above = (bin / "..").lexically_normal();
  if (!path_exists(above / "shims/python3")) {
    std::error_code ignored;
    return {above, fs::weakly_canonical(bin / "python3", ignored).parent_path().parent_path()};
  }
  Paths installed = folder_entries(above / "versions");
  std::ranges::sort(installed,
                    [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
  Paths prefixes;
  for (const fs::path& name : chosen_pyenv_versions(above)) {
    std::ranges::copy_if(installed, std::back_inserter(prefixes), [&](const fs::path& prefix) {
      return prefix.filename() == name || prefix.filename().string().starts_with(name.string() + ".");
    });
  }
  prefixes.insert(prefixes.end(), installed.begin(), installed.end());  // A plugin needs no particular Python.
  return prefixes;
}

// The folders that may hold pip's packages, the likeliest first.
Paths package_folders() {
  Paths prefixes = path_list("VIRTUAL_ENV");
  for (const fs::path& prefix : path_list("CONDA_PREFIX")) prefixes.push_back(prefix);
  for (const fs::path& home : path_list("HOME")) prefixes.push_back(home / ".local");
  for (const fs::path& bin : path_list("PATH")) {
    if (!bin.is_absolute() || !path_exists(bin / "python3")) continue;
    std::ranges::copy(python_prefixes(bin), std::back_inserter(prefixes));
  }
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});

  const fs::path own_prefix = library_folder().parent_path();
  const bool is_from_wheel = path_exists(own_prefix / "__init__.py");
  Paths folders{is_from_wheel ? own_prefix.parent_path() : own_prefix / kPluginFolder};
  for (const fs::path& home : path_list("HOME")) folders.push_back(home / ".local" / kPluginFolder);
  std::ranges::copy(path_list("PYTHONPATH"), std::back_inserter(folders));
  for (const fs::path& prefix : prefixes) {
    for (const char* lib : {"lib", "lib64"}) {
      for (const fs::path& python : folder_entries(prefix / lib)) {
        if (!python.filename().string().starts_with("python3")) continue;
        for (const fs::path& folder : {python / "site-packages", python / "dist-packages"}) {
          if (is_folder(folder) && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
        }
      }
    }
  }
  return folders;
}

// A library whose name gives no hint is taken for whichever platform is asked for.
bool may_be_for(Platform platform, const fs::path& library) {
  const std::string name = library.filename().string();
  for (const PluginFile& file : kPluginFiles) {
    if (name.find(file.hint) != std::string::npos) return file.platform == platform;
  }
  return true;
}

std::optional<fs::path> plugin_in(const fs::path& folder, Platform platform) {
  for (const PluginFile& file : kPluginFiles) {
    if (file.platform == platform && path_exists(folder / file.path)) return folder / file.path;
  }
  return std::nullopt;
}

}  // namespace

bool hardware_present(Platform platform) { return hardware_present(platform, "/"); }

bool hardware_present(Platform platform, const fs::path& root) {
  if (platform == Platform::XlaCpu) return true;
  if (platform == Platform::Gpu) return path_exists(root / "dev/nvidiactl") || path_exists(root / "dev/dxg");
  return std::ranges::any_of(folder_entries(root / "sys/bus/pci/devices"), [](const fs::path& device) {
    return first_word(device / "vendor") == kGoogleVendor &&
           std::ranges::count(kTpuDevices, first_word(device / "device")) > 0;
  });
}

void require_hardware(Platform platform) {
  if (hardware_present(platform)) return;
  if (platform == Platform::Gpu) {
    reject(
        "this machine has no NVIDIA GPU: /dev/nvidiactl is not there. On one that has, install its driver and run "
        "`{}`, or set KERATA_PJRT_PLUGIN to the plugin's library",
        install_command(platform));
  }
  reject(
      "this machine has no TPU: none is in /sys/bus/pci/devices. On one that has, run `{}`, or set "
      "KERATA_PJRT_PLUGIN to the plugin's library",
      install_command(platform));
}

std::optional<fs::path> find_plugin(Platform platform) {
  for (const fs::path& path : path_list("KERATA_PJRT_PLUGIN")) {
    if (!is_folder(path)) {
      if (may_be_for(platform, path)) return path;  // Even if it is not there: loading it then says so.
    } else if (auto plugin = plugin_in(path, platform)) {
      return plugin;
    }
  }
  for (const fs::path& folder : package_folders()) {
    if (auto plugin = plugin_in(folder, platform)) return plugin;
  }
  return std::nullopt;
}

fs::path require_plugin(Platform platform) {
  if (const auto plugin = find_plugin(platform)) return *plugin;
  std::vector<std::string> places;
  for (const Paths& list : {path_list("KERATA_PJRT_PLUGIN"), package_folders()}) {
    places.insert(places.end(), list.begin(), list.end());
  }
  reject("the PJRT plugin {} is not in {}. Run `{}`, or set KERATA_PJRT_PLUGIN to its library",
         std::ranges::find(kPluginFiles, platform, &PluginFile::platform)->path, join(places),
         install_command(platform));
}

// No Python runs a plugin, but the wheels of libtpu, and the one that brings CUDA's libraries, are tagged for recent
// Pythons alone. A folder of their own also keeps them from JAX, and from a system that lets pip change nothing.
std::string install_command(Platform platform) {
  const char* package = platform == Platform::Gpu   ? "'jax-cuda13-plugin[with-cuda]'"
                        : platform == Platform::Tpu ? "libtpu"
                                                    : "xla-cpu-pjrt";
  return fmt::format(
      "pip install {} --upgrade --python-version 3.12 --ignore-requires-python --only-binary=:all: --target "
      "~/.local/{}",
      package, kPluginFolder);
}

}  // namespace kerata::backends::pjrt
