#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kerata::tensor {

// A frozen model's file, which docs/file-formats.md describes, starts with this.
struct FrozenFileStart {
  static constexpr std::array<char, 8> kMagic{'\x89', 'K', 'E', 'R', 'A', 'T', 'A', '\n'};
  static constexpr std::uint32_t kVersion = 1;
  static constexpr std::uint64_t kAlignment = 64;
  static constexpr std::size_t kChecked = 16;  // Where the checksum starts to count.

  // Where the arrays start, or the next one does.
  static constexpr std::uint64_t aligned(std::uint64_t offset) {
    return (offset + kAlignment - 1) / kAlignment * kAlignment;
  }

  std::array<char, 8> magic = kMagic;
  std::uint32_t version = kVersion;
  std::uint32_t checksum = 0;  // CRC-32C of all that follows it.
  std::uint64_t file_bytes = 0, json_bytes = 0;
};

inline constexpr std::array<std::string_view, 6> kFormulaNames{"number",   "open",         "add",
                                                               "multiply", "floor_divide", "max"};

}  // namespace kerata::tensor
