#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "kerata/array.h"

namespace kerata {

/// Reads a `.safetensors` file, or all that a `.safetensors.index.json` lists. The arrays are mapped from the files,
/// and keep their types, but 64-bit numbers are narrowed to 32 bits.
std::map<std::string, Array> load_safetensors(const std::filesystem::path& path);

struct SafetensorsOptions {
  /// If set, `NAME.safetensors` becomes `NAME-00001-of-0000N.safetensors` and so on, with
  /// `NAME.safetensors.index.json`.
  std::optional<std::int64_t> max_shard_bytes{};
};

/// Each file is written atomically, and the index last.
void save_safetensors(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const SafetensorsOptions& options = {});

}  // namespace kerata
