#pragma once

#include "backends/cpu/cpu_check.h"

namespace kerata::graph {

using test::expect_reference_results, test::RandomInputs;

inline constexpr std::array kSharesOfZeros{0.0, 0.3, 0.6, 0.85, 0.98, 1.0};

inline Value random_dot(RandomInputs& in, const Shape& batch, std::int64_t m, std::int64_t k, std::int64_t n,
                        double lhs_zeros, double rhs_zeros = 0) {
  const DotSpec spec{in.between(0, 1) == 1, in.between(0, 1) == 1};
  const Value lhs = in.floats(batch + (spec.transpose_lhs ? Shape{k, m} : Shape{m, k}), lhs_zeros);
  return dot(lhs, in.floats(batch + (spec.transpose_rhs ? Shape{n, k} : Shape{k, n}), rhs_zeros), spec);
}

inline Value with_bias_and_relu(RandomInputs& in, const Value& x) {
  const Value bias = broadcast(in.floats({x->shape()[-1]}), x->shape(), {x->shape().rank() - 1});
  return binary(Op::Maximum, x + bias, splat(0, x->type));
}

inline Values convolution_and_gradients(RandomInputs& in, const Shape& input, const Shape& kernel, const ConvSpec& spec,
                                        double input_zeros, double gradient_zeros) {
  const Value x = in.floats(input, input_zeros), w = in.floats(kernel);
  const Value y = conv(x, w, spec), gradient = in.floats(y->shape(), gradient_zeros);
  return {with_bias_and_relu(in, y), conv_input_grad(gradient, w, input, spec),
          conv_kernel_grad(x, gradient, kernel, spec)};
}

}  // namespace kerata::graph
