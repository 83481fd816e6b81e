// Whole parts and remainders.

#include <cmath>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {
namespace {

Tensor in_number_type(const Tensor& x1, const Tensor& x2, const tensor::BinaryFormula& formula) {
  return tensor::computed_in(tensor::number_dtype(tensor::result_type(x1, x2)), x1, x2, formula);
}

// The graph's, for which x % 0 is x.
Tensor raw_remainder(const Tensor& a, const Tensor& b) {
  return tensor::apply_binary(graph::Op::Remainder, a, b, a.dtype());
}

Tensor truncated_remainder(const Tensor& a, const Tensor& b) {
  return raw_remainder(a, is_float(b.dtype()) ? b : where(b == 0, 1, b));
}

// Whether the division that left this remainder rounded its quotient up.
Tensor was_rounded_up(const Tensor& remainder, const Tensor& divisor) {
  return (remainder != 0) & (sign(remainder) != sign(divisor));
}

Tensor integer_quotient(const Tensor& a, const Tensor& b) {
  return tensor::apply_binary(graph::Op::Divide, a, b, a.dtype());
}

DType common_integer_dtype(std::string_view name, const Tensor& x1, const Tensor& x2) {
  const DType dtype = tensor::result_type(x1, x2);
  if (!is_integer(dtype)) reject("{} takes integers, not {}", name, dtype);
  return dtype;
}

Tensor unsigned_magnitude(const Tensor& x) { return cast(abs(x), DType::UInt32); }

// Euclid's algorithm takes fewer than one and a half steps a bit. Once a number is 0, further steps change nothing.
Tensor euclid(Tensor a, Tensor b, DType dtype) {
  for (std::size_t step = 0; step < 12 * size_of(dtype); step += 2) {
    a = raw_remainder(a, b);
    b = raw_remainder(b, a);
  }
  return a | b;
}

}  // namespace

Tensor floor(const Tensor& x) {
  KERATA_OPERATION("numpy.Floor", floor, x);
  return tensor::apply_unary(graph::Op::Floor, x, tensor::float_dtype(x.dtype()));
}

Tensor ceil(const Tensor& x) {
  KERATA_OPERATION("numpy.Ceil", ceil, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return -floor(-wide); });
}

Tensor trunc(const Tensor& x) {
  KERATA_OPERATION("numpy.Trunc", trunc, x);
  return is_float(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : copy(x);
}

Tensor round(const Tensor& x, int decimals) {
  KERATA_OPERATION("numpy.Round", round, x, decimals);
  if (!is_float(x.dtype()) && decimals >= 0) return copy(x);
  const double factor = std::pow(10.0, decimals);
  const Tensor scaled = cast(x, DType::Float32) * factor;
  return cast(tensor::apply_unary(graph::Op::Round, scaled, DType::Float32) / factor, x.dtype());
}

Tensor fmod(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Fmod", fmod, x1, x2);
  return in_number_type(x1, x2, truncated_remainder);
}

Tensor mod(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Mod", mod, x1, x2);
  return in_number_type(x1, x2, [](const Tensor& a, const Tensor& b) {
    const Tensor remainder = truncated_remainder(a, b);
    return where(was_rounded_up(remainder, b), remainder + b, remainder);
  });
}

Tensor floor_divide(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.FloorDivide", floor_divide, x1, x2);
  const bool is_unsigned = kind_of(tensor::result_type(x1, x2)) == DTypeKind::Unsigned;
  return in_number_type(x1, x2, [&](const Tensor& a, const Tensor& b) {
    if (is_unsigned) return integer_quotient(a, b);
    const Tensor remainder = raw_remainder(a, b);
    // A float's quotient may round up to a whole number. The remainder is exact, and leaves a multiple of `b`.
    const Tensor quotient = is_float(a.dtype()) ? round(where(b == 0, a, a - remainder) / b) : integer_quotient(a, b);
    return where(was_rounded_up(remainder, b), quotient - 1, quotient);
  });
}

Tensor gcd(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Gcd", gcd, x1, x2);
  const DType dtype = common_integer_dtype("gcd", x1, x2);
  return tensor::computed_in(dtype, x1, x2, [&](const Tensor& a, const Tensor& b) {
    return euclid(unsigned_magnitude(a), unsigned_magnitude(b), dtype);
  });
}

Tensor lcm(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Lcm", lcm, x1, x2);
  const DType dtype = common_integer_dtype("lcm", x1, x2);
  return tensor::computed_in(dtype, x1, x2, [&](const Tensor& a, const Tensor& b) {
    const Tensor first = unsigned_magnitude(a), second = unsigned_magnitude(b);
    return first * integer_quotient(second, euclid(first, second, dtype));
  });
}

}  // namespace kerata
