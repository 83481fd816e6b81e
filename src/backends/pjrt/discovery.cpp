#include "backends/pjrt/discovery.h"

#include <algorithm>
#include <array>
#include <fstream>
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

// Google also makes network cards, so the vendor alone does not tell.
constexpr std::string_view kGoogleVendor = "0x1ae0";
constexpr std::array<std::string_view, 6> kTpuDevices{"0x0027", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076"};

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

fs::path own_plugin_folder() { return library_folder().parent_path() / "share/kerata/plugins"; }

// The folders that may hold pip's packages, the likeliest first.
Paths package_folders() {
  Paths prefixes = path_list("VIRTUAL_ENV");
  for (const fs::path& prefix : path_list("CONDA_PREFIX")) prefixes.push_back(prefix);
  for (const fs::path& home : path_list("HOME")) prefixes.push_back(home / ".local");
  for (const fs::path& bin : path_list("PATH")) {
    if (bin.is_absolute() && path_exists(bin / "python3")) prefixes.push_back((bin / "..").lexically_normal());
  }
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});

  Paths folders = path_list("PYTHONPATH");
  folders.insert(folders.begin(), own_plugin_folder());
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
        "`pip install {}`, or set KERATA_PJRT_PLUGIN to the plugin's library",
        plugin_package(platform));
  }
  reject(
      "this machine has no TPU: none is in /sys/bus/pci/devices. On one that has, run `pip install {}`, or set "
      "KERATA_PJRT_PLUGIN to the plugin's library",
      plugin_package(platform));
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
  reject("the PJRT plugin {} is not in {}. Run `pip install {}`, or set KERATA_PJRT_PLUGIN to its library",
         std::ranges::find(kPluginFiles, platform, &PluginFile::platform)->path, join(places),
         plugin_package(platform));
}

std::string_view plugin_package(Platform platform) {
  if (platform == Platform::Gpu) return "'jax-cuda13-plugin[with-cuda]'";  // jax-cuda13-pjrt, with CUDA's libraries.
  return platform == Platform::Tpu ? "libtpu" : "xla-cpu-pjrt";
}

}  // namespace kerata::backends::pjrt
