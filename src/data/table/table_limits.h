#pragma once

#include <cstddef>
#include <cstdint>

// What a table may ask for. docs/tables.md states each of these.
namespace kerata::tables {

inline constexpr std::size_t kMaxColumns = 100'000;
inline constexpr std::int64_t kMaxRows = 2'000'000'000;
inline constexpr std::size_t kMaxCellBytes = std::size_t{1} << 20;
// Reading takes the text and four bytes a cell, so a file may have about a third of the memory.
inline constexpr std::uint64_t kMemoryPerByte = 3;

// An input's rarer categories share the encoding of an unknown one.
inline constexpr std::size_t kMaxCategories = 256;
inline constexpr std::size_t kMaxClasses = 10'000;
// Well inside what a model file's JSON may hold.
inline constexpr std::size_t kMaxEncodingBytes = std::size_t{12} << 20;

}  // namespace kerata::tables
