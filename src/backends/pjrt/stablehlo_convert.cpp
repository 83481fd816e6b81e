#include <cmath>

#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

// XLA drops a conversion to a narrower float that is followed by one back. It keeps these ops, after which the
// conversion is exact. `x` and the result are float32.
Ssa round_to_precision_of(MlirWriter& out, const Ssa& x, DType dtype, const Shape& shape) {
  if (dtype == DType::BFloat16) {
    return out.op("reduce_precision", {x}, x.type, "exponent_bits = 8 : i32, mantissa_bits = 7 : i32");
  }
  const auto number = [&](double value) { return out.splat(value, {DType::Float32, shape}); };
  const Ssa normal = out.op("reduce_precision", {x}, x.type, "exponent_bits = 5 : i32, mantissa_bits = 10 : i32");
  // That op would flush a subnormal float16, which is a multiple of 2^-24.
  const Ssa steps = out.op("round_nearest_even", {out.op("multiply", {x, number(0x1p24)}, x.type)}, x.type);
  return out.select(out.compare("LT", out.op("abs", {x}, x.type), number(0x1p-14), shape),
                    out.op("multiply", {steps, number(0x1p-24)}, x.type), normal);
}

// StableHLO leaves it to the device what becomes of NaN, and of a number that is out of range. `x` is float32.
Ssa saturate(MlirWriter& out, const Ssa& x, DType dtype, const Shape& shape) {
  const auto number = [&](double value) { return out.splat(value, {DType::Float32, shape}); };
  const bool is_signed = kind_of(dtype) == DTypeKind::Signed;
  const float limit = std::ldexp(1.0F, 8 * static_cast<int>(size_of(dtype)) - (is_signed ? 1 : 0));
  const Ssa defined = out.select(out.compare("EQ", x, x, shape), x, number(0));
  const Ssa fitting =
      out.op("clamp", {number(is_signed ? -limit : 0), defined, number(std::nextafter(limit, 0.0F))}, x.type);
  Ssa whole = plain_convert(out, plain_convert(out, fitting, computed_as(dtype), shape), dtype, shape);
  if (dtype != computed_as(dtype)) return whole;
  // No float32 equals the largest 32-bit integer.
  return out.select(out.compare("GE", x, number(limit), shape), out.splat(double{limit} - 1, {dtype, shape}), whole);
}

}  // namespace

Ssa plain_convert(MlirWriter& out, const Ssa& x, DType dtype, const Shape& shape) {
  const std::string type = tensor_type({dtype, shape});
  return x.type == type ? x : out.op("convert", {x}, type);
}

Ssa write_convert(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  const DType from = node.operands[0]->dtype(), to = node.dtype();
  const Shape& shape = node.shape();
  const auto widened = [&] { return plain_convert(out, in[0], DType::Float32, shape); };
  if (is_float(from) && is_integer(to)) return saturate(out, widened(), to, shape);
  const bool rounds = is_float(to) && to != DType::Float32;
  return plain_convert(out, rounds ? round_to_precision_of(out, widened(), to, shape) : in[0], to, shape);
}

}  // namespace kerata::backends::pjrt
