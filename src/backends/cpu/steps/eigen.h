#pragma once

#include <cstdint>
#include <span>

// Eigen's factorizations, each on one matrix. They compute in double, where no float32 overflows or vanishes.
namespace kerata::backends::cpu::eigen {

// Row-major, of float32 or int32.
struct Matrix {
  void* data = nullptr;
  std::int64_t rows = 0, columns = 0;
};

// A composite's operands, then its results. None is empty.
using Matrices = std::span<const Matrix>;

void cholesky(Matrices matrices);
void solve_lower(Matrices matrices);
void lu(Matrices matrices);
void qr(Matrices matrices);
void eigh(Matrices matrices);
void svd(Matrices matrices);

}  // namespace kerata::backends::cpu::eigen
