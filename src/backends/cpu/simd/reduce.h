#pragma once

#include <cstdint>

#include "graph/node.h"

namespace kerata::backends::cpu::simd {

// These fold a row-major matrix into the totals that are already there.
struct Fold {
  using Function = void (*)(const void* matrix, std::int64_t height, std::int64_t width, void* totals);

  Function rows;     // One total for each row.
  Function columns;  // One total for each column.
  // The same for the first `width` columns of rows that are `stride` apart.
  void (*some_columns)(const void* matrix, std::int64_t height, std::int64_t width, void* totals, std::int64_t stride);
  std::uint32_t identity;  // The bits of an empty total.
};

Fold fold(graph::Reduction reduction, DType dtype);

}  // namespace kerata::backends::cpu::simd
