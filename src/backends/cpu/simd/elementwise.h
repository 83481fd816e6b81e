#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graph/node.h"

// The functions of this folder return kernels for the best instruction set that the processor has.
namespace kerata::backends::cpu::simd {

std::string_view instruction_set();

// In a register, an element of any type takes 32 bits. True has all of them set, a narrow integer is extended, and a
// 16-bit float's own bits are the lower half.
// Instructions work on whole granules of this many elements. A scalar is one granule, which is read again and again.
inline constexpr int kGranule = 32;

struct Instruction;
using Function = void (*)(const Instruction& instruction, std::byte* const* addresses, std::int64_t count);

struct Instruction {
  Function function = nullptr;
  int result = 0;  // The results and the operands are indices into the addresses.
  std::array<int, 8> operands{};
  std::array<int, 8> steps{};  // From one granule of each operand to the next: kGranule or 0.
  std::array<int, 2> other_results{-1, -1};
  // For a formula: where a list starts among the addresses, which ends with null. It fetches as many elements from each
  // as it computes.
  int fetched = -1;
};

// For any elementwise op. `operand` is the type of the last one.
Function operation(graph::Op op, DType operand, DType result);
Function conversion(DType from, DType to);

// A way through an array, which starts again after `period` elements.
struct Walk {
  // Whether it is a row or a matrix, and memory holds each row as a register would.
  bool has_plain_rows() const { return !indices && size_of(dtype) == 4 && strides.size() <= 2 && strides.back() == 1; }

  DType dtype = DType::Float32;
  bool indices = false;  // There is no array: the elements are their offsets, as int32.
  std::int64_t offset = 0;
  graph::Sizes sizes, strides;
  std::int64_t period = 0;
};

// Between memory and registers.
struct Transfers {
  // Fills a granule with the walk's first element.
  void (*splat)(const Walk& walk, const std::byte* source, std::byte* target);
  // May write up to a granule beyond `count`.
  void (*gather)(const Walk& walk, const std::byte* source, std::int64_t begin, std::int64_t count, std::byte* target);
  // To a type of fewer than 32 bits.
  void (*narrow)(const std::byte* source, DType dtype, std::int64_t count, std::byte* target);
  // Rows of `width` 32-bit elements. The strides count those.
  void (*copy_rows)(const std::byte* source, std::int64_t source_stride, std::int64_t rows, std::int64_t width,
                    std::byte* target, std::int64_t target_stride);
};

const Transfers& transfers();

}  // namespace kerata::backends::cpu::simd
