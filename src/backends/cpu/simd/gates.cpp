#include "backends/cpu/simd/gates.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gates.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

// One vector of each section of a record.
struct Sections {
  HWY_INLINE Floats operator[](int i) const { return hn::LoadU(kFloats, first + i * section); }
  HWY_INLINE Floats set(int i, Floats value) const {
    hn::StoreU(value, kFloats, first + i * section);
    return value;
  }

  float* first;
  int64_t section;
};

// One vector of units, in one row.
struct Units {
  HWY_INLINE Floats biased(int i) const { return hn::Add(now[i], hn::LoadU(kFloats, bias + i * now.section)); }

  Sections now, next;
  const float* bias;
};

struct UnitGradients {
  Sections now, next;
};

template <void (*kPhase)(const Units&)>
void on_each_vector(const GateStep& step) {
  const auto [rows, section, stride, records, bias, gradients] = step;
  for (float *row = records, *end = records + rows * stride; row < end; row += stride) {
    for (int64_t i = 0; i < section; i += kLanes) {
      kPhase({{row + i, section}, {row + i + rows * stride, section}, bias + i});
    }
  }
}

template <void (*kPhase)(const Units&, const UnitGradients&)>
void back_on_each_vector(const GateStep& step) {
  const auto [rows, section, stride, records, bias, gradients] = step;
  const int64_t next = rows * stride;
  for (int64_t row = 0; row < next; row += stride) {
    for (int64_t i = row; i < row + section; i += kLanes) {
      kPhase({{records + i, section}, {records + i + next, section}, nullptr},
             {{gradients + i, section}, {gradients + i + next, section}});
    }
  }
}

void no_phase(const GateStep& /*step*/) {}

// 1 / (1 + 2^n e^r), where r is at most half of log(2). The polynomial's relative error is 1e-7.
HWY_INLINE Floats gate(Floats x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // Leaves n, with an exponent's bias, in the lowest bits.
  const Floats near = hn::Clamp(x, all(-kExpOverflows), all(87));
  const Floats rounded = hn::NegMulAdd(near, all(std::numbers::log2e_v<float>), all(kRounder));
  const Floats r = hn::NegMulSub(hn::Sub(rounded, all(kRounder)), all(std::numbers::ln2_v<float>), near);
  const Floats scale = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kTag<std::uint32_t>, rounded)));
  const Floats power = polynomial(r, 0.00829031551F, 0.0418979302F, 0.166676357F, 0.499991506F, 0.999999702F, 1.0F);
  return nan_where_nan(x, hn::Div(all(1), hn::MulAdd(power, scale, all(1))));
}

// The derivatives, from the activations.
HWY_INLINE Floats gate_slope(Floats y) { return hn::Mul(y, hn::Sub(all(1), y)); }
HWY_INLINE Floats tanh_slope(Floats y) { return hn::Mul(hn::Add(all(1), y), hn::Sub(all(1), y)); }

namespace simple {

enum { kOutput, kState };

HWY_INLINE void output(const Units& u) {
  u.next.set(kState, u.now.set(kOutput, hyperbolic_tangent(u.biased(kOutput))));
}

HWY_INLINE void output_gradient(const Units& u, const UnitGradients& d) {
  d.now.set(kOutput, hn::Mul(d.next[kState], tanh_slope(u.now[kOutput])));
}

}  // namespace simple

namespace lstm {

enum { kInput, kForget, kCandidate, kOutput, kMemory, kState };

HWY_INLINE void remember(const Units& u) {
  const Floats input = u.now.set(kInput, gate(u.biased(kInput)));
  const Floats forget = u.now.set(kForget, gate(u.biased(kForget)));
  const Floats candidate = u.now.set(kCandidate, hyperbolic_tangent(u.biased(kCandidate)));
  u.next.set(kMemory, hn::MulAdd(forget, u.now[kMemory], hn::Mul(input, candidate)));
}

HWY_INLINE void output(const Units& u) {
  u.next.set(kState, hn::Mul(u.now.set(kOutput, gate(u.biased(kOutput))), hyperbolic_tangent(u.next[kMemory])));
}

HWY_INLINE void output_gradient(const Units& u, const UnitGradients& d) {
  const Floats output = u.now[kOutput], shown = hyperbolic_tangent(u.next[kMemory]), of_state = d.next[kState];
  d.now.set(kOutput, hn::Mul(hn::Mul(of_state, gate_slope(output)), shown));
  d.now.set(kMemory, hn::MulAdd(hn::Mul(of_state, output), tanh_slope(shown), d.next[kMemory]));
}

HWY_INLINE void remember_gradient(const Units& u, const UnitGradients& d) {
  const Floats input = u.now[kInput], forget = u.now[kForget], candidate = u.now[kCandidate];
  const Floats memory = u.now[kMemory], of_memory = d.now[kMemory];
  d.now.set(kInput, hn::Mul(hn::Mul(of_memory, candidate), gate_slope(input)));
  d.now.set(kForget, hn::Mul(hn::Mul(of_memory, memory), gate_slope(forget)));
  d.now.set(kCandidate, hn::Mul(hn::Mul(of_memory, input), tanh_slope(candidate)));
  d.now.set(kMemory, hn::Mul(of_memory, forget));
}

}  // namespace lstm

namespace gru {

enum { kUpdate, kReset, kCandidate, kTerm, kState };

HWY_INLINE void reset_product(const Units& u) {
  const Floats reset = u.now.set(kReset, gate(u.biased(kReset)));
  u.now.set(kCandidate, hn::MulAdd(reset, u.now.set(kTerm, u.biased(kTerm)), u.now[kCandidate]));
}

HWY_INLINE void reset_state(const Units& u) {
  u.now.set(kTerm, hn::Mul(u.now.set(kReset, gate(u.biased(kReset))), u.now[kState]));
}

HWY_INLINE void blend(const Units& u) {
  const Floats kept = u.now.set(kUpdate, gate(u.biased(kUpdate)));
  const Floats candidate = u.now.set(kCandidate, hyperbolic_tangent(u.biased(kCandidate)));
  u.next.set(kState, hn::MulAdd(kept, u.now[kState], hn::Mul(hn::Sub(all(1), kept), candidate)));
}

HWY_INLINE void blend_gradient(const Units& u, const UnitGradients& d) {
  const Floats kept = u.now[kUpdate], candidate = u.now[kCandidate], state = u.now[kState], of_state = d.next[kState];
  const Floats of_candidate = hn::Mul(of_state, hn::Sub(all(1), kept));
  d.now.set(kUpdate, hn::Mul(hn::Mul(of_candidate, kept), hn::Sub(state, candidate)));
  d.now.set(kCandidate, hn::Mul(of_candidate, tanh_slope(candidate)));
  d.now.set(kState, hn::Mul(of_state, kept));
}

HWY_INLINE void reset_product_gradient(const Units& u, const UnitGradients& d) {
  const Floats reset = u.now[kReset], of_term = d.now.set(kTerm, hn::Mul(d.now[kCandidate], reset));
  d.now.set(kReset, hn::Mul(hn::Mul(of_term, u.now[kTerm]), hn::Sub(all(1), reset)));
}

HWY_INLINE void reset_state_gradient(const Units& u, const UnitGradients& d) {
  const Floats reset = u.now[kReset], of_term = d.now[kTerm];
  d.now.set(kReset, hn::Mul(hn::Mul(of_term, u.now[kTerm]), hn::Sub(all(1), reset)));
  d.now.set(kState, hn::MulAdd(of_term, reset, d.now[kState]));
}

}  // namespace gru

Gates find_gates(Cell cell) {
  switch (cell) {
    case Cell::Simple:
      return {no_phase, on_each_vector<simple::output>, back_on_each_vector<simple::output_gradient>, no_phase};
    case Cell::Lstm:
      return {on_each_vector<lstm::remember>, on_each_vector<lstm::output>, back_on_each_vector<lstm::output_gradient>,
              back_on_each_vector<lstm::remember_gradient>};
    case Cell::GruResetAfter:
      return {on_each_vector<gru::reset_product>, on_each_vector<gru::blend>, back_on_each_vector<gru::blend_gradient>,
              back_on_each_vector<gru::reset_product_gradient>};
    case Cell::GruResetBefore:
      return {on_each_vector<gru::reset_state>, on_each_vector<gru::blend>, back_on_each_vector<gru::blend_gradient>,
              back_on_each_vector<gru::reset_state_gradient>};
  }
  return {};
}

template <bool kAdds, bool kScales>
HWY_INLINE void move_each_row(RowMove move) {
  for (int64_t row = 0; row < move.rows; ++row) {
    const float* from = move.from + row * move.from_stride;
    float* to = move.to + row * move.to_stride;
    const auto moved = [&](int64_t i, int64_t count) HWY_ATTR {
      Floats value = load_up_to(from + i, count);
      if constexpr (kScales) value = hn::Mul(value, load_up_to(move.factors + row * move.factor_stride + i, count));
      return kAdds ? hn::Add(value, load_up_to(to + i, count)) : value;
    };
    if (move.width < kLanes) {
      store_up_to(moved(0, move.width), to, move.width);
      continue;
    }
    const Floats last = moved(move.width - kLanes, kLanes);  // It may overlap the one before.
    for (int64_t i = 0; i < move.width - kLanes; i += kLanes) hn::StoreU(moved(i, kLanes), kFloats, to + i);
    hn::StoreU(last, kFloats, to + move.width - kLanes);
  }
}

void move_rows(const RowMove& move) {
  if (move.factors != nullptr) return move.adds ? move_each_row<true, true>(move) : move_each_row<false, true>(move);
  return move.adds ? move_each_row<true, false>(move) : move_each_row<false, false>(move);
}

MoveRows find_row_mover() { return move_rows; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_gates);
HWY_EXPORT(find_row_mover);

Gates gates(Cell cell) { return HWY_DYNAMIC_DISPATCH(find_gates)(cell); }
MoveRows row_mover() { return HWY_DYNAMIC_DISPATCH(find_row_mover)(); }

}  // namespace kerata::backends::cpu::simd
#endif
