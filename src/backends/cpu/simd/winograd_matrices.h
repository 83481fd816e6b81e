#pragma once

#include <array>
#include <cstddef>

// The matrices of Toom-Cook's method, which multiplies polynomials through their values at a few points. With them the
// convolution of a row d with a kernel g is  A^T ((G g) * (B d)).  See Lavin and Gray, arXiv 1509.09308.
namespace kerata::backends::cpu::simd {

template <std::size_t kRows, std::size_t kColumns>
using Coefficients = std::array<std::array<float, kColumns>, kRows>;

template <std::size_t kRows, std::size_t kColumns>
constexpr Coefficients<kColumns, kRows> transposed(const Coefficients<kRows, kColumns>& matrix) {
  Coefficients<kColumns, kRows> result{};
  for (std::size_t row = 0; row < kRows; ++row) {
    for (std::size_t column = 0; column < kColumns; ++column) result[column][row] = matrix[row][column];
  }
  return result;
}

// The points are 0, 1, -1 and infinity. Each result depends only on its own window, so exact zeros stay exact.
struct TilesOfTwo {
  static constexpr Coefficients<4, 4> kB{{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}};
  static constexpr Coefficients<4, 3> kG{{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
  static constexpr Coefficients<4, 2> kA{{{1, 0}, {1, 1}, {1, -1}, {0, 1}}};
};

// The points are 0, p, -p, q, -q and infinity. These p and q round less than the usual 1 and 2.
struct TilesOfFour {
  static constexpr float kP = 0.625, kQ = 1.5, kP2 = kP * kP, kQ2 = kQ * kQ;
  static constexpr float kOverP = 1 / (2 * kP2 * (kP2 - kQ2)), kOverQ = 1 / (2 * kQ2 * (kQ2 - kP2));

  // clang-format off
  static constexpr Coefficients<6, 6> kB{{{kP2 * kQ2, 0,         -kP2 - kQ2, 0,          1, 0},
                                          {0,         -kP * kQ2, -kQ2,       kP,         1, 0},
                                          {0,         kP * kQ2,  -kQ2,       -kP,        1, 0},
                                          {0,         -kQ * kP2, -kP2,       kQ,         1, 0},
                                          {0,         kQ * kP2,  -kP2,       -kQ,        1, 0},
                                          {0,         kP2 * kQ2, 0,          -kP2 - kQ2, 0, 1}}};
  static constexpr Coefficients<6, 3> kG{{{1 / (kP2 * kQ2), 0,            0},
                                          {kOverP,          kOverP * kP,  kOverP * kP2},
                                          {kOverP,          -kOverP * kP, kOverP * kP2},
                                          {kOverQ,          kOverQ * kQ,  kOverQ * kQ2},
                                          {kOverQ,          -kOverQ * kQ, kOverQ * kQ2},
                                          {0,               0,            1}}};
  static constexpr Coefficients<6, 4> kA{{{1, 0,   0,   0},
                                          {1, kP,  kP2, kP * kP2},
                                          {1, -kP, kP2, -kP * kP2},
                                          {1, kQ,  kQ2, kQ * kQ2},
                                          {1, -kQ, kQ2, -kQ * kQ2},
                                          {0, 0,   0,   1}}};
  // clang-format on
};

}  // namespace kerata::backends::cpu::simd
