#include <limits>

#include "check/ops/op_cases.h"
#include "core/format.h"

namespace kerata::check {
namespace {

using namespace graph;

Value rectified(const Value& x) { return binary(Op::Maximum, x, splat(0, x->type)); }

Value with_bias(CaseInputs& in, const Value& x) {
  return x + broadcast(in.floats({x->shape()[-1]}), x->shape(), {x->shape().rank() - 1});
}

void add_reduce_cases(OpCases& cases) {
  for (const auto& [name, reduction] :
       {std::pair{"sum", Reduction::Sum}, std::pair{"max", Reduction::Max}, std::pair{"min", Reduction::Min}}) {
    for (const DType dtype : kNumberDTypes) {
      cases.push_back({fmt::format("reduce_{}_{}", name, dtype),
                       [=](CaseInputs& in) {
                         const Value x = in.any(dtype, {5, 3, 19});
                         Values results{reduce(in.any(dtype, {1, 4, 1}), reduction, {0, 2})};
                         for (const Axes& axes : std::vector<Axes>{{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}}) {
                           results.push_back(reduce(x, reduction, axes));
                         }
                         return results;
                       },
                       dtype == DType::Float32 ? 1 : 0});
    }
    cases.push_back({fmt::format("reduce_{}_of_nothing_and_nan", name),
                     [=](CaseInputs& in) {
                       std::vector<float> values(3 * 37, -2);
                       values[0] = values[37 + 20] = std::numeric_limits<float>::quiet_NaN();
                       values[2 * 37 + 5] = std::numeric_limits<float>::infinity();
                       const Value x = in.of(Array({3, 37}, values));
                       Values results{reduce(x, reduction, {0}), reduce(x, reduction, {1}),
                                      reduce(x, reduction, {0, 1})};
                       for (const DType dtype : kNumberDTypes) {
                         const Value empty = in.any(dtype, {3, 0});
                         results.push_back(reduce(empty, reduction, {0}));
                         results.push_back(reduce(empty, reduction, {1}));
                       }
                       return results;
                     },
                     0});
  }
  cases.push_back({"reduce_large", [](CaseInputs& in) {
                     const Value x = in.floats({257, 301}, 0, 1);
                     return Values{reduce(x, Reduction::Sum, {0}), reduce(x, Reduction::Sum, {1}),
                                   reduce(x, Reduction::Sum, {0, 1})};
                   }});
  cases.push_back({"softmax_cross_entropy",
                   [](CaseInputs& in) {
                     const Value logits = in.floats({9, 10}, -5, 5);
                     const auto spread = [](const Value& rows) { return broadcast(rows, {9, 10}, {0}); };
                     const Value shifted = logits - spread(reduce(logits, Reduction::Max, {1}));
                     const Value total = reduce(unary(Op::Exp, shifted), Reduction::Sum, {1});
                     const Value hit =
                         binary(Op::Equal, iota({DType::Int32, {9, 10}}, 1), spread(in.whole(DType::Int32, {9}, 0, 9)));
                     const Value losses = select(hit, spread(unary(Op::Log, total)) - shifted, splat(0, logits->type));
                     return Values{reduce(losses, Reduction::Sum, {0, 1}), unary(Op::Exp, shifted) / spread(total)};
                   },
                   2});
}

void add_product_cases(OpCases& cases) {
  const auto products_and_running_totals = [](const Value& x) {
    Values results{reduce(x, Reduction::Product, {0, 2})};
    for (const int axis : {0, 1, 2}) {
      results.push_back(reduce(x, Reduction::Product, {axis}));
      results.push_back(cumulate(x, {Reduction::Sum, axis, axis == 1}));
      results.push_back(cumulate(x, {Reduction::Product, axis, axis != 1}));
    }
    return results;
  };
  cases.push_back({"product_and_cumulate",
                   [=](CaseInputs& in) { return products_and_running_totals(in.floats({2, 3, 19}, 0.6, 1.5)); }, 2});
  cases.push_back({"product_and_cumulate_with_zeros", [=](CaseInputs& in) {
                     return products_and_running_totals(in.whole(DType::Float32, {2, 3, 4}, -1, 2));
                   }});
  for (const DType dtype : {DType::Int32, DType::UInt32}) {
    cases.push_back({fmt::format("product_and_cumulate_{}", dtype),
                     [=](CaseInputs& in) { return products_and_running_totals(in.any(dtype, {2, 3, 19})); }, 0});
  }
  cases.push_back({"product_and_cumulate_of_nothing",
                   [=](CaseInputs& in) { return products_and_running_totals(in.floats({2, 0, 3})); }});
  cases.push_back({"cumulate_long_wide_and_not_finite",
                   [](CaseInputs& in) {
                     const Value odd = in.list<float>({2, std::numeric_limits<float>::infinity(), 0, -1});
                     const Value wide = in.floats({2, 40, 257});
                     return Values{cumulate(in.floats({5000}, 0, 1), {}), cumulate(-wide, {Reduction::Sum, 1, true}),
                                   cumulate(odd, {Reduction::Product}), cumulate(odd, {Reduction::Sum, 0, true})};
                   },
                   0});
}

void add_pool_cases(OpCases& cases) {
  for (const auto& [name, reduction] : {std::pair{"sum", Reduction::Sum}, std::pair{"max", Reduction::Max}}) {
    cases.push_back({fmt::format("{}_pool", name),
                     [=](CaseInputs& in) {
                       const Value x = in.floats({2, 7, 9, 3}, -2, 1);
                       return Values{reduce_window(x, {reduction, {2, 2}, {2, 2}}),
                                     reduce_window(x * x, {reduction, {3, 2}, {1, 2}, {1, 0}, {1, 1}}),
                                     reduce_window(x, {reduction, {3, 3}, {2, 1}, {2, 1}, {0, 2}}),
                                     reduce_window(x, {reduction, {1, 2}, {4, 3}}),
                                     reduce_window(in.floats({1, 1, 5, 19}), {reduction, {1, 5}})};
                     },
                     reduction == Reduction::Sum ? 2 : 1});
    cases.push_back({fmt::format("{}_pool_over_one_and_three_axes", name), [=](CaseInputs& in) {
                       const Value line = in.floats({2, 9, 3}), volume = in.floats({2, 5, 4, 6, 3});
                       return Values{reduce_window(line, {reduction, {2}, {2}}),
                                     reduce_window(line, {reduction, {3}, {1}, {2}, {1}}),
                                     reduce_window(volume, {reduction, {2, 2, 2}, {2, 2, 2}}),
                                     reduce_window(volume, {reduction, {3, 1, 2}, {1, 2, 3}, {1, 0, 1}, {2, 0, 0}}),
                                     reduce_window(in.floats({0, 2, 2, 2, 3}), {reduction, {2, 1, 2}})};
                     }});
  }
  cases.push_back({"max_pool_grad_with_ties",
                   [](CaseInputs& in) {
                     const Value x = in.whole(DType::Float32, {2, 5, 6, 3}, -2, 0);
                     const Value volume = in.whole(DType::Float32, {2, 4, 3, 3, 2}, -3, 0);
                     return Values{
                         max_pool_grad(volume, in.floats({2, 3, 2, 2, 2}), {Reduction::Max, {2, 2, 2}}),
                         max_pool_grad(x, in.floats({2, 2, 3, 3}), {Reduction::Max, {2, 2}, {2, 2}}),
                         max_pool_grad(x, in.floats({2, 5, 6, 3}), {Reduction::Max, {3, 3}, {1, 1}, {1, 1}, {1, 1}})};
                   },
                   0});
}

void add_dot_cases(OpCases& cases) {
  const auto all_transposes = [](const Shape& batch, std::int64_t m, std::int64_t k, std::int64_t n) {
    return [=](CaseInputs& in) {
      Values results;
      for (const DotSpec spec : {DotSpec{false, false}, {false, true}, {true, false}, {true, true}}) {
        const Value lhs = in.floats(batch + (spec.transpose_lhs ? Shape{k, m} : Shape{m, k}));
        results.push_back(dot(lhs, in.floats(batch + (spec.transpose_rhs ? Shape{n, k} : Shape{k, n})), spec));
      }
      return results;
    };
  };
  cases.push_back({"dot", all_transposes({}, 7, 5, 19)});
  cases.push_back({"dot_batched", all_transposes({3}, 4, 5, 2)});
  cases.push_back({"dot_inner", all_transposes({}, 1, 33, 1)});
  cases.push_back({"dot_outer", all_transposes({}, 6, 1, 5)});
  cases.push_back({"dot_of_no_terms", all_transposes({}, 3, 0, 2)});
  cases.push_back({"dot_of_no_rows", all_transposes({}, 0, 3, 2)});
  cases.push_back({"dot_large", all_transposes({}, 67, 131, 83), 0});
  cases.push_back({"dot_of_transposes",
                   [](CaseInputs& in) {
                     const Value x = in.floats({5, 3});
                     const Value y = in.floats({2, 3, 4});
                     return Values{dot(transpose(x, {1, 0}), x), transpose(dot(x, x, {false, true}), {1, 0}),
                                   dot(transpose(x, {1, 0}), transpose(x, {1, 0}), {true, false}),
                                   dot(y, transpose(y, {0, 2, 1})),
                                   dot(transpose(y, {1, 0, 2}), transpose(y, {1, 2, 0}))};
                   },
                   2});
  cases.push_back({"dense_layers_with_mostly_zeros", [](CaseInputs& in) {
                     Value x = rectified(in.floats({13, 70}, -4, 1));
                     for (const std::int64_t units : {67, 10}) {
                       x = rectified(with_bias(in, dot(x, in.floats({x->shape()[1], units}, -0.5, 0.4))));
                     }
                     return Values{x};
                   }});
}

void add_conv_cases(OpCases& cases) {
  struct ConvCase {
    const char* name;
    Shape input, kernel;
    ConvSpec spec;
  };
  for (const ConvCase& c : std::vector<ConvCase>{
           {"valid", {2, 6, 7, 3}, {3, 3, 3, 5}, {}},
           {"same", {2, 5, 6, 1}, {3, 3, 1, 19}, {.pad_low{1, 1}, .pad_high{1, 1}}},
           {"pointwise", {3, 2, 3, 17}, {1, 1, 17, 4}, {}},
           {"one_row", {2, 1, 9, 3}, {1, 4, 3, 2}, {.pad_low{0, 3}}},
           {"strided", {2, 9, 8, 2}, {2, 3, 2, 3}, {.stride{3, 2}, .pad_low{0, 1}, .pad_high{1, 0}}},
           {"dilated", {1, 8, 9, 2}, {3, 2, 2, 3}, {.dilation{2, 3}, .pad_low{2, 0}, .pad_high{1, 2}}},
           {"padded_past_the_kernel", {1, 3, 3, 2}, {2, 1, 2, 2}, {.pad_low{3, 1}, .pad_high{2, 2}}},
           {"grouped", {2, 5, 5, 6}, {2, 2, 2, 9}, {.groups = 3}},
           {"depthwise", {3, 5, 4, 4}, {3, 3, 1, 8}, {.pad_low{1, 1}, .pad_high{1, 1}, .groups = 4}},
           {"with_everything", {2, 9, 10, 4}, {3, 2, 2, 6}, {{2, 3}, {2, 2}, {1, 2}, {2, 0}, 2}},
           {"of_no_rows", {0, 4, 4, 2}, {2, 2, 2, 3}, {}},
           {"over_one_axis", {2, 9, 3}, {3, 3, 5}, {.pad_low{2}}},
           {"over_one_axis_with_everything", {2, 11, 4}, {3, 2, 6}, {{2}, {2}, {1}, {2}, 2}},
           {"over_three_axes", {2, 4, 3, 5, 3}, {2, 3, 3, 3, 4}, {.pad_low{0, 1, 1}, .pad_high{1, 1, 1}}},
           {"over_three_axes_with_everything",
            {1, 6, 5, 7, 4},
            {3, 2, 2, 2, 6},
            {{2, 1, 3}, {1, 2, 2}, {1, 0, 2}, {2, 1, 0}, 2}},
       }) {
    // The second derivative covers the gradients of the two gradient ops.
    cases.push_back({fmt::format("conv_{}", c.name),
                     [=](CaseInputs& in) {
                       const Value x = in.floats(c.input);
                       return Values{unary(Op::Sin, conv(x, in.floats(c.kernel), c.spec))};
                     },
                     2});
  }
  cases.push_back({"conv_transposed", [](CaseInputs& in) {
                     const Value x = in.floats({2, 3, 4, 5});
                     const ConvSpec spec{.stride{2, 2}, .pad_high{1, 1}};
                     return Values{with_bias(in, conv_input_grad(x, in.floats({3, 3, 2, 5}), {2, 6, 8, 2}, spec))};
                   }});
  cases.push_back({"conv_layers_with_mostly_zeros", [](CaseInputs& in) {
                     Value x = rectified(in.floats({2, 8, 8, 1}, -3, 1));
                     for (const std::int64_t filters : {16, 18}) {
                       x = rectified(with_bias(in, conv(x, in.floats({3, 3, x->shape()[3], filters}, -0.5, 0.4), {})));
                     }
                     x = reshape(reduce_window(x, {Reduction::Sum, {2, 2}, {2, 2}}), {2, 72});
                     return Values{dot(x, in.floats({72, 3}))};
                   }});
}

}  // namespace

OpCases contraction_cases() {
  OpCases cases;
  add_reduce_cases(cases);
  add_product_cases(cases);
  add_pool_cases(cases);
  add_dot_cases(cases);
  add_conv_cases(cases);
  return cases;
}

}  // namespace kerata::check
