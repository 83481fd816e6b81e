#pragma once

#include <cstdint>

// What a model file may ask for. docs/file-formats.md states each of these.
namespace kerata::formats {

// The newest "kerata_format" that this library reads, and the one that it writes.
inline constexpr int kFormatVersion = 2;

inline constexpr std::uint64_t kMaxJsonBytes = std::uint64_t{16} << 20;
// With every use of a nested model written out, since nesting alone can double the count at each level.
inline constexpr std::int64_t kMaxLayerCalls = 10'000;
inline constexpr std::size_t kMaxHdf5Entries = 200'000;
inline constexpr std::size_t kMaxHdf5PathBytes = 4096;

// What HDF5 may use for one entry of a file, beyond which the entry counts as damaged. `bytes` are those of its values.
constexpr std::int64_t max_hdf5_seconds(std::uint64_t bytes) { return 2 + static_cast<std::int64_t>(bytes >> 24); }
constexpr std::uint64_t max_hdf5_memory(std::uint64_t bytes) { return (std::uint64_t{1} << 30) + 8 * bytes; }

// The unpacked weights of an archive: room for a float64 and five optimizer slots a parameter, and for HDF5's tables.
constexpr std::uint64_t max_weights_bytes(std::int64_t parameters) {
  return (std::uint64_t{128} << 20) + 48 * static_cast<std::uint64_t>(parameters);
}

}  // namespace kerata::formats
