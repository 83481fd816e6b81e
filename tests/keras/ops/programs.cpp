#include "programs.h"

#include <map>

#include "kerata/function.h"
#include "kerata/ops.h"

namespace kerata::test {
namespace {

ScanResult recurrent_step(const Tensors& carries, const Tensors& inputs, const Tensor& kernel) {
  const Tensor state = tanh(matmul(carries[0], kernel) + inputs[0]);
  return {{state}, {state * carries[0]}};
}

Tensors recurrence(const Tensors& x, bool reverse) {
  const auto step = [&](const Tensors& carries, const Tensors& inputs) {
    return recurrent_step(carries, inputs, x[2]);
  };
  const ScanResult result = scan(step, {x[0]}, {x[1]}, reverse);
  return {result.carries[0], result.outputs[0]};
}

Tensors branch_on_sum(const Tensors& x) {
  return {cond(sum(x[0]) > 0, [&] { return sqrt(x[0]) * x[1]; }, [&] { return x[0] - square(x[1]); })};
}

Tensors one_of_three(const Tensors& x) {
  return switch_case(
      x[0], {[&] { return Tensors{sin(x[1])}; }, [&] { return Tensors{x[1] * x[1]}; }, [&] { return Tensors{-x[1]}; }});
}

Tensors doubling(const Tensors& x, const Tensor& most) {
  return while_loop([](const Tensors& state) { return sum(state[1]) < 100; },
                    [](const Tensors& state) { return Tensors{state[0] + 1, state[1] * 2}; },
                    {zeros({}, DType::Int32), x[0]}, most);
}

Tensors counted_sines(const Tensors& x) {
  const auto step = [&](const Tensor& index, const Tensors& state) { return Tensors{sin(state[0]) * x[1] + index}; };
  return fori_loop(1, 4, step, {x[0]});
}

Tensors row_products(const Tensors& row) { return {sum(row[0] * row[1]), tanh(row[0])}; }

// Each element is the map y -> a * y + b, and joining two applies one after the other.
Tensors affine_maps(const Tensors& x, bool reverse, int axis) {
  const auto join = [](const Tensors& first, const Tensors& then) {
    return Tensors{first[0] * then[0], first[1] * then[0] + then[1]};
  };
  return associative_scan(join, x, reverse, axis);
}

Tensors clipped_gradient(const Tensors& x) {
  const auto product = custom_gradient([](const Tensors& in) {
    return WithGradient{{in[0] * in[1]}, [in](const Tensors& upstream) {
                          return Tensors{clip(upstream[0] * in[1], -0.5, 0.5), 2 * upstream[0]};
                        }};
  });
  return {tanh(product(x)[0])};
}

Tensors slope(const Tensors& x) {
  return {grad([](const Tensor& a, const Tensor& b) { return sum(tanh(matmul(a, b))); })(x[0], x[1])};
}

Tensors along_tangents(const Tensors& x) {
  const auto f = [](const Tensors& y) { return Tensors{tanh(matmul(y[0], y[1])), softmax(y[0])}; };
  const auto [values, tangents] = jvp(f, {x[0], x[1]}, {x[2], x[3]});
  return {values[0], values[1], tangents[0], tangents[1]};
}

}  // namespace

Tensors run_program(const std::string& name, const Tensors& arguments) {
  static const std::map<std::string, FlatFunction::Body> kPrograms{
      {"recurrence", [](const Tensors& x) { return recurrence(x, false); }},
      {"backward_recurrence", [](const Tensors& x) { return recurrence(x, true); }},
      {"branch_on_sum", branch_on_sum},
      {"one_of_three", one_of_three},
      {"doubling", [](const Tensors& x) { return doubling(x, {}); }},
      {"doubling_at_most_twice", [](const Tensors& x) { return doubling(x, 2); }},
      {"counted_sines", counted_sines},
      {"mapped_rows", [](const Tensors& x) { return map(row_products, x); }},
      {"vectorized_rows", [](const Tensors& x) { return vectorized_map(row_products, x); }},
      {"vectorized_product", vectorize([](const Tensors& x) { return Tensors{matmul(x[0], x[1])}; }, "(m,n),(n)->(m)")},
      {"affine_maps", [](const Tensors& x) { return affine_maps(x, false, 0); }},
      {"backward_affine_maps", [](const Tensors& x) { return affine_maps(x, true, 1); }},
      {"clipped_gradient", clipped_gradient},
      {"slope", slope},
      {"along_tangents", along_tangents},
      {"recomputed",
       remat(FlatFunction::Body([](const Tensors& x) { return Tensors{sin(tanh(matmul(x[0], x[1])))}; }))},
  };
  return kPrograms.at(name)(arguments);
}

}  // namespace kerata::test
