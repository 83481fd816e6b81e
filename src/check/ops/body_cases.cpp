#include "check/ops/op_cases.h"
#include "core/format.h"

namespace kerata::check {
namespace {

using namespace graph;

Value plus_one(const Value& x) { return x + splat(1, x->type); }

// Runs `step` on the other operands while the first, which it counts up, is less than the last.
Values counted_loop(const Values& operands, const Computation& step) {
  const auto is_below = [](const Values& p) { return Values{binary(Op::Less, p.front(), p.back())}; };
  return while_loop(operands, body_on(operands, is_below), body_on(operands, [&](const Values& p) {
                      Values next = step(p);
                      next.insert(next.begin(), plus_one(p.front()));
                      return next;
                    }));
}

Values one_of(const Value& index, const Values& arguments, const std::vector<Computation>& branches) {
  Bodies bodies;
  bodies.reserve(branches.size());
  for (const Computation& branch : branches) bodies.push_back(body_on(arguments, branch));
  return cond(index, arguments, bodies);
}

Values dense_layer(const Values& p) { return {unary(Op::Tanh, dot(p[0], p[1]))}; }

// Three steps of `step` on the first operand.
Values three_times(const Values& operands, const Computation& step) {
  return scan(operands, body_on(operands, step), {.length = 3, .carries = 1});
}

void add_while_cases(OpCases& cases) {
  for (const int count : {0, 1, 4}) {
    cases.push_back({fmt::format("while_{}_times", count),
                     [=](CaseInputs& in) {
                       const Value x = in.floats({3, 5});
                       const Values operands{
                           in.index(0),       x * x,          x, x, in.any(DType::Float16, {7}), in.floats({2, 0}),
                           in.floats({5, 5}), in.index(count)};
                       return counted_loop(operands, [](const Values& p) {
                         return Values{dense_layer({p[1], p[6]})[0], p[3], p[2] + p[1], reverse(p[4], {0}), p[5]};
                       });
                     },
                     0});
  }
  cases.push_back({"while_until_it_converges",
                   [](CaseInputs& in) {
                     const Value squares = in.floats({19}, 1, 900);
                     const Values operands{squares, squares};
                     const auto is_off = [](const Values& p) {
                       const Value error = reduce(unary(Op::Abs, p[0] * p[0] - p[1]), Reduction::Max, {0});
                       return Values{binary(Op::Less, splat(0.01, error->type), error)};
                     };
                     const auto improve = [](const Values& p) {
                       return Values{(p[0] + p[1] / p[0]) * splat(0.5, p[0]->type)};
                     };
                     return while_loop(operands, body_on(operands, is_off), body_on(operands, improve));
                   },
                   0});
  cases.push_back({"while_around_other_bodies",
                   [](CaseInputs& in) {
                     const Values operands{in.index(0), in.floats({2, 3}), in.floats({3, 3}), in.index(4)};
                     return counted_loop(operands, [](const Values& p) {
                       const auto repeat = [](const Values& q) { return three_times(q, dense_layer); };
                       const auto negate = [](const Values& q) { return Values{-q[0]}; };
                       const Value x = one_of(p[0], {p[1], p[2]}, {repeat, negate, dense_layer})[0];
                       const auto wave = [](const Values& q) { return Values{unary(Op::Cos, q[1])}; };
                       return Values{counted_loop({splat(1, p[0]->type), x, p[0]}, wave)[1]};
                     });
                   },
                   0});
  cases.push_back({"while_that_fills_a_table",
                   [](CaseInputs& in) {
                     const Value row = in.floats({1, 9});
                     const Values operands{in.index(1), splat(0, {DType::Float32, {6, 9}}), row, in.index(5)};
                     return counted_loop(operands, [](const Values& p) {
                       const Value at = reshape(p[0], {1});
                       const Value previous = gather(p[1], at - splat(1, at->type));
                       return Values{scatter(p[1], at, previous + p[2], Combine::Set)};
                     });
                   },
                   0});
  cases.push_back({"gradient_beside_a_while", [](CaseInputs& in) {
                     const auto twice = [](const Values& p) { return Values{p[1] + p[1]}; };
                     const Value power = counted_loop({in.index(0), in.index(1), in.index(3)}, twice)[1];
                     const Value x = in.floats({});
                     return Values{x * x * convert(power, DType::Float32)};
                   }});
}

void add_cond_cases(OpCases& cases) {
  cases.push_back({"cond_at_each_index",
                   [](CaseInputs& in) {
                     const Values arguments{in.floats({3, 3}), in.floats({3, 3}), in.any(DType::Int8, {5})};
                     const std::vector<Computation> branches{
                         [](const Values& p) { return Values{dense_layer(p)[0], p[0] * p[1], reverse(p[2], {0})}; },
                         [](const Values& p) { return Values{p[1], p[1], p[2]}; },
                         [](const Values& p) {
                           return Values{splat(2, p[0]->type), transpose(p[0], {1, 0}), splat(-3, p[2]->type)};
                         }};
                     Values results;
                     for (const Value& index : {in.index(-7), in.index(1), in.index(3), splat(0, {DType::Int32, {}})}) {
                       for (const Value& result : one_of(index, arguments, branches)) results.push_back(result);
                     }
                     return results;
                   },
                   2});
  cases.push_back({"cond_skips_what_is_not_finite", [](CaseInputs& in) {
                     const Value x = in.floats({5}, -2, -1);
                     return one_of(in.index(1), {x},
                                   {[](const Values& p) { return Values{unary(Op::Sqrt, p[0])}; },
                                    [](const Values& p) { return Values{p[0] * p[0]}; }});
                   }});
  cases.push_back({"cond_of_one_branch_or_no_arguments", [](CaseInputs& in) {
                     const auto number = [](double x) { return [=](const Values&) { return Values{splat(x, {})}; }; };
                     const Value index = in.index(1);
                     return Values{one_of(index, {}, {number(3), number(4)})[0],
                                   one_of(index, {in.floats({2, 3}), in.floats({3, 2})}, {dense_layer})[0]};
                   }});
  cases.push_back({"cond_in_a_scan_and_around_one",
                   [](CaseInputs& in) {
                     const Values operands{in.floats({2, 3}), in.list<std::int32_t>({0, 1, 1, 0}), in.floats({3, 3})};
                     const auto step = [](const Values& p) {
                       const auto repeat = [](const Values& q) { return three_times(q, dense_layer); };
                       const Value next = one_of(p[1], {p[0], p[2]}, {dense_layer, repeat})[0];
                       return Values{next, next};
                     };
                     const Body body = body_on({operands[0], splat(0, {DType::Int32, {}}), operands[2]}, step);
                     return scan(operands, body, {.length = 4, .carries = 1, .inputs = 1});
                   },
                   2});
}

void add_call_cases(OpCases& cases) {
  cases.push_back({"nested_calls",
                   [](CaseInputs& in) {
                     const Values operands{in.floats({3, 3}), in.floats({3, 3}), in.any(DType::Bool, {3, 3})};
                     const Body outer = body_on(operands, [](const Values& p) {
                       const Value y = call(p, body_on(p, dense_layer))[0];
                       return Values{select(p[2], y, p[0]), p[1], y, unary(Op::Not, p[2])};
                     });
                     const Values first = call(operands, outer);
                     return call({first[0], first[2], first[3]}, outer);
                   },
                   2});
  cases.push_back({"composites",
                   [](CaseInputs& in) {
                     const Value x = in.floats({3, 3});
                     const Body plain = body_on({x}, [](const Values& p) { return Values{unary(Op::Exp, p[0])}; });
                     const Body own = body_on({x, x, x}, [](const Values& p) { return Values{p[1] * p[2]}; });
                     const auto nested = [&](const Values& p) {
                       return Values{dense_layer({composite({p[0]}, {"inner"}, plain, own)[0], p[1]})[0]};
                     };
                     const Values operands{x, in.floats({3, 3})};
                     return Values{composite({x}, {"inner"}, plain, own)[0],
                                   composite(operands, {"outer", {1, 2}}, body_on(operands, nested))[0],
                                   three_times(operands, nested)[0]};
                   },
                   2});
}

}  // namespace

OpCases body_cases() {
  OpCases cases;
  add_while_cases(cases);
  add_cond_cases(cases);
  add_call_cases(cases);
  return cases;
}

}  // namespace kerata::check
