#pragma once

#include <cstdint>
#include <filesystem>

#include "kerata/logs.h"

// TensorBoard's event files: `Event` protocol buffers, each in a TFRecord frame.
namespace kerata::formats {

// Makes a file with a new name in `folder`, and gives its path.
std::filesystem::path start_event_file(const std::filesystem::path& folder);

void append_scalars(const std::filesystem::path& file, std::int64_t step, const Logs& scalars);

}  // namespace kerata::formats
