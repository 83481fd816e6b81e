#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "backends/pjrt/pjrt_backend.h"

// Finding hardware and plugins, by looking at files alone.
namespace kerata::backends::pjrt {

// `root` stands for "/".
bool hardware_present(Platform platform, const std::filesystem::path& root);
// Throws an InputError that says where it looked.
void require_hardware(Platform platform);

// The plugin's library: from KERATA_PJRT_PLUGIN, share/kerata/plugins under Kerata's prefix or ~/.local, or a folder of
// pip's.
std::optional<std::filesystem::path> find_plugin(Platform platform);
// Throws an InputError that says where it looked and what to install.
std::filesystem::path require_plugin(Platform platform);

// The shell command that installs or upgrades the platform's plugin.
std::string install_command(Platform platform);

}  // namespace kerata::backends::pjrt
