#include <limits>

#include "check/ops/op_cases.h"
#include "core/format.h"

namespace kerata::check {
namespace {

using namespace graph;

// Numbers of `dtype` at which a conversion from it wraps, saturates, overflows or rounds a tie.
Value corners_of(CaseInputs& in, DType dtype) {
  if (!is_float(dtype)) {
    const std::vector<std::int32_t> whole{0,    1,    -1,    127,   128,    -128,   -129,  255,   256,   257,       259,
                                          2049, 2051, 32767, 32768, -32768, -32769, 65519, 65520, 65536, 0x7fffffff};
    Array corners = Array::uninitialized({std::ssize(whole) + 1}, dtype);
    visit_dtype(dtype, [&]<class T>(T) {
      std::ranges::transform(whole, corners.mutable_values<T>().begin(), [](auto x) { return static_cast<T>(x); });
      corners.mutable_values<T>().back() = static_cast<T>(0x80000000);
    });
    return in.of(corners);
  }
  const float inf = std::numeric_limits<float>::infinity(), nan = std::numeric_limits<float>::quiet_NaN();
  std::vector<float> reals{nan, 0};
  for (const float x :
       {inf,      0.9F,     1.5F,     127.5F,   128.F,      129.F,   255.5F,      256.F,      32767.5F,  32769.F,
        65504.F,  65519.F,  65520.F,  0x1p31F,  3e9F,       0x1p32F, 0x1.002p0F,  0x1.006p0F, 0x1.01p0F, 0x1.03p0F,
        0x1p-14F, 0x1p-24F, 0x1p-25F, 0x3p-25F, 0x1.1p-25F, 1e-30F,  0x1.fep127F, 0x1.ffp127F}) {
    reals.insert(reals.end(), {x, -x});
  }
  return in.of(Array({std::ssize(reals)}, reals).astype(dtype));
}

Values conversions_and_comparisons(CaseInputs& in, DType dtype) {
  const Value x = corners_of(in, dtype);
  Values results;
  for (const DType to : kAllDTypes) {
    // The second shows whether a fused kernel narrows what it never stores.
    results.push_back(convert(x, to));
    results.push_back(convert(convert(reverse(x, {0}), to), computed_as(to)));
  }
  const Shape square = x->shape() + x->shape();
  for (const Op op : {Op::Equal, Op::NotEqual, Op::Less, Op::LessEqual}) {
    results.push_back(binary(op, broadcast(x, square, {0}), broadcast(x, square, {1})));
  }
  return results;
}

Values bitcasts(CaseInputs& in) {
  Values results;
  for (const DType from : kAllDTypes) {
    for (const DType to : kAllDTypes) {
      if (from == to || from == DType::Bool || to == DType::Bool || size_of(from) != size_of(to)) continue;
      // Not every device keeps a denormal number or a NaN's bits. With these two bits of its exponent it is neither.
      const DType bits = size_of(to) == 1 ? DType::UInt8 : size_of(to) == 2 ? DType::UInt16 : DType::UInt32;
      const Value random = convert(in.any(bits, {37}), DType::UInt32);
      const double set = 1U << (8 * size_of(to) - 3);
      const Value normal = binary(Op::And, binary(Op::Or, random, splat(set, random->type)),
                                  unary(Op::Not, splat(2 * set, random->type)));
      const Value x = is_float(from) || !is_float(to) ? in.any(from, {37}) : convert(normal, from);
      results.push_back(bitcast(x, to));
      results.push_back(convert(bitcast(reverse(x, {0}), to), computed_as(to)));
    }
  }
  return results;
}

}  // namespace

OpCases dtype_cases() {
  OpCases cases;
  for (const DType dtype : kAllDTypes) {
    cases.push_back({fmt::format("corners_of_{}", dtype),
                     [=](CaseInputs& in) { return conversions_and_comparisons(in, dtype); }, 0});
  }
  cases.push_back({"bitcast", bitcasts, 0});
  cases.push_back({"gradient_through_narrow_floats", [](CaseInputs& in) {
                     const Value x = in.floats({3, 4}), rows = in.list<std::int32_t>({2, 0, 2});
                     const Value takes = in.any(DType::Bool, {4, 3});
                     Values results;
                     for (const DType dtype : {DType::Float16, DType::BFloat16}) {
                       const Value narrow = transpose(gather(convert(x, dtype), rows), {1, 0});
                       const Value wide = convert(select(takes, narrow, reverse(narrow, {0})), DType::Float32);
                       results.push_back(wide * wide);
                     }
                     return results;
                   }});
  return cases;
}

}  // namespace kerata::check
