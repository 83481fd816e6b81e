#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "kerata/array.h"

namespace kerata {

/// Reads what `numpy.save` wrote. Bool, uint8 and uint32 keep their type, other integers become int32, and floats
/// become float32; a complex number becomes a last axis of two. A value that does not fit, a pickle or a damaged file
/// throws an `InputError`. A file of 64 MiB or more that needs no converting is memory-mapped. If it is then cut
/// short or written over, using the array throws an `InputError`.
Array load_npy(const std::filesystem::path& path);

/// Reads what `numpy.savez` or `numpy.savez_compressed` wrote, with types as for `load_npy`.
std::map<std::string, Array> load_npz(const std::filesystem::path& path);

/// Reads an IDX file, MNIST's format, whether or not it is gzipped.
Array load_idx(const std::filesystem::path& path);

/// Each replaces the file atomically with one that `numpy.load` reads. Bfloat16 is written as float32.
void save_npy(const std::filesystem::path& path, const Array& array);
void save_npz(const std::filesystem::path& path, const std::map<std::string, Array>& arrays);

/// Replaces the file atomically.
void save_text(const std::filesystem::path& path, std::string_view text);

/// Throws the `InputError` that saving to `path` would, and changes nothing. Call it before work that takes long.
void check_writable(const std::filesystem::path& path);

}  // namespace kerata
