#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace kerata::backends::pjrt {

// Compiled programs on disk, shared between processes. A plugin may load a damaged program without complaint, so each
// entry has a checksum. A cache that cannot be read or written only costs time.
class ExecutableCache {
 public:
  static constexpr std::uintmax_t kDefaultCapacity = std::uintmax_t{1} << 30;

  explicit ExecutableCache(std::filesystem::path folder, std::uintmax_t capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  // What was stored under `key`, if it is there and intact.
  std::optional<std::string> find(std::string_view key) const;
  // The first store also drops the entries that were used longest ago, down to the capacity.
  void store(std::string_view key, std::string_view executable);

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
  std::once_flag trimmed_, warned_;
};

}  // namespace kerata::backends::pjrt
