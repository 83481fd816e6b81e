// Included once for each instruction set.
#if defined(KERATA_SIMD_WINOGRAD_LINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_WINOGRAD_LINES_INL_H
#undef KERATA_SIMD_WINOGRAD_LINES_INL_H
#else
#define KERATA_SIMD_WINOGRAD_LINES_INL_H
#endif

#include "backends/cpu/simd/vector-inl.h"
#include "backends/cpu/simd/winograd.h"

// Toom-Cook's method multiplies polynomials through their values at a few points. With its matrices, the convolution of
// a line d with a kernel g is  A^T ((G g) * (B d)).  See Lavin and Gray, arXiv 1509.09308.
HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

// Of the matrices that hold transformed squares.
inline constexpr std::int64_t kPanelWidth = std::int64_t{2} * kLanes;
static_assert(kPanelWidth <= kWidestWinogradPanel);

template <int kCount>
struct Line {
  Floats at[kCount];
};

// a + factor * b
HWY_INLINE Floats plus(Floats a, float factor, Floats b) { return hn::MulAdd(all(factor), b, a); }
HWY_INLINE Floats minus(Floats a, float factor, Floats b) { return hn::NegMulAdd(all(factor), b, a); }
HWY_INLINE Floats times(float factor, Floats a) { return hn::Mul(all(factor), a); }

// The points are 0, 1, -1 and infinity. Each result depends only on its own window.
struct TilesOfTwo {
  static constexpr int kSize = 2;

  static HWY_INLINE Line<4> b(const Line<4>& line) {
    const auto& [d0, d1, d2, d3] = line.at;
    return {{hn::Sub(d0, d2), hn::Add(d1, d2), hn::Sub(d2, d1), hn::Sub(d3, d1)}};
  }
  static HWY_INLINE Line<4> g(const Line<3>& line) {
    const auto& [g0, g1, g2] = line.at;
    const Floats even = times(0.5, hn::Add(g0, g2));
    return {{g0, plus(even, 0.5, g1), minus(even, 0.5, g1), g2}};
  }
  static HWY_INLINE Line<4> a(const Line<2>& line) {
    const auto& [y0, y1] = line.at;
    return {{y0, hn::Add(y0, y1), hn::Sub(y0, y1), y1}};
  }
  static HWY_INLINE Line<2> a_transposed(const Line<4>& line) {
    const auto& [m0, m1, m2, m3] = line.at;
    return {{hn::Add(hn::Add(m1, m2), m0), hn::Add(hn::Sub(m1, m2), m3)}};
  }
  static HWY_INLINE Line<3> g_transposed(const Line<4>& line) {
    const auto& [m0, m1, m2, m3] = line.at;
    const Floats even = hn::Add(m1, m2);
    return {{plus(m0, 0.5, even), times(0.5, hn::Sub(m1, m2)), plus(m3, 0.5, even)}};
  }
};

// The points are 0, p, -p, q, -q and infinity. These p and q round less than the usual 1 and 2. The values at a pair of
// points are the sum and the difference of an even and an odd part.
struct TilesOfFour {
  static constexpr int kSize = 4;
  static constexpr float kP = 0.625, kQ = 1.5, kP2 = kP * kP, kQ2 = kQ * kQ;
  static constexpr float kAtZero = 1 / (kP2 * kQ2), kAtP = 1 / (2 * kP2 * (kP2 - kQ2)),
                         kAtQ = 1 / (2 * kQ2 * (kQ2 - kP2));

  static HWY_INLINE Line<6> b(const Line<6>& line) {
    const auto& [d0, d1, d2, d3, d4, d5] = line.at;
    const Floats even_p = minus(d4, kQ2, d2), odd_p = minus(d3, kQ2, d1);
    const Floats even_q = minus(d4, kP2, d2), odd_q = minus(d3, kP2, d1);
    return {{minus(even_p, kP2, minus(d2, kQ2, d0)), plus(even_p, kP, odd_p), minus(even_p, kP, odd_p),
             plus(even_q, kQ, odd_q), minus(even_q, kQ, odd_q), minus(minus(d5, kQ2, d3), kP2, odd_p)}};
  }
  static HWY_INLINE Line<6> g(const Line<3>& line) {
    const auto& [g0, g1, g2] = line.at;
    const Floats even_p = times(kAtP, plus(g0, kP2, g2)), even_q = times(kAtQ, plus(g0, kQ2, g2));
    return {{times(kAtZero, g0), plus(even_p, kAtP * kP, g1), minus(even_p, kAtP * kP, g1), plus(even_q, kAtQ * kQ, g1),
             minus(even_q, kAtQ * kQ, g1), g2}};
  }
  static HWY_INLINE Line<6> a(const Line<4>& line) {
    const auto& [y0, y1, y2, y3] = line.at;
    const Floats even_p = plus(y0, kP2, y2), odd_p = plus(y1, kP2, y3);
    const Floats even_q = plus(y0, kQ2, y2), odd_q = plus(y1, kQ2, y3);
    return {
        {y0, plus(even_p, kP, odd_p), minus(even_p, kP, odd_p), plus(even_q, kQ, odd_q), minus(even_q, kQ, odd_q), y3}};
  }
  static HWY_INLINE Line<4> a_transposed(const Line<6>& line) {
    const auto& [m0, m1, m2, m3, m4, m5] = line.at;
    const Floats even_p = hn::Add(m1, m2), odd_p = hn::Sub(m1, m2), even_q = hn::Add(m3, m4), odd_q = hn::Sub(m3, m4);
    return {{hn::Add(hn::Add(m0, even_p), even_q), plus(times(kP, odd_p), kQ, odd_q),
             plus(times(kP2, even_p), kQ2, even_q), plus(plus(m5, kP * kP2, odd_p), kQ * kQ2, odd_q)}};
  }
  static HWY_INLINE Line<3> g_transposed(const Line<6>& line) {
    const auto& [m0, m1, m2, m3, m4, m5] = line.at;
    const Floats even_p = times(kAtP, hn::Add(m1, m2)), even_q = times(kAtQ, hn::Add(m3, m4));
    return {{plus(hn::Add(even_p, even_q), kAtZero, m0),
             plus(times(kAtP * kP, hn::Sub(m1, m2)), kAtQ * kQ, hn::Sub(m3, m4)),
             plus(plus(m5, kP2, even_p), kQ2, even_q)}};
  }
};

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
