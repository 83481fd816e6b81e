#include "check/ops/op_cases.h"
#include "core/format.h"
#include "graph/closure.h"

namespace kerata::check {
namespace {

using namespace graph;

// A scan whose body gets the carries and the slices of `inputs`.
Values loop(const Values& initial, const Values& inputs, std::int64_t length, bool reverse,
            const std::function<Values(const Values&, const Values&)>& body) {
  Values carries;
  Values slices;
  for (const Value& value : initial) carries.push_back(parameter(value->type));
  for (const Value& value : inputs) slices.push_back(parameter({value->dtype(), value->shape().slice(1)}));
  return close_scan(initial, inputs, {joined(carries, slices), body(carries, slices)}, 0, length, reverse);
}

Values recurrent_layer(CaseInputs& in, std::int64_t length, bool reverse) {
  const Value state = in.floats({2, 3});
  const Value sequence = in.floats({length, 2, 3});
  const Value kernel = in.floats({3, 3});
  return loop({state}, {sequence}, length, reverse, [&](const Values& carry, const Values& x) {
    const Value next = unary(Op::Tanh, dot(carry[0], kernel * kernel) + x[0]);
    return Values{next, next};
  });
}

}  // namespace

OpCases scan_cases() {
  OpCases cases;
  for (const bool reverse : {false, true}) {
    const char* direction = reverse ? "reversed" : "forward";
    cases.push_back(
        {fmt::format("scan_{}", direction), [=](CaseInputs& in) { return recurrent_layer(in, 5, reverse); }, 2});
    cases.push_back({fmt::format("scan_nested_{}", direction),
                     [=](CaseInputs& in) {
                       const Value start = in.floats({2});
                       const Value grid = in.floats({3, 4, 2});
                       const Value scale = in.floats({2});
                       return loop({start}, {grid}, 3, reverse, [&](const Values& outer, const Values& row) {
                         return loop(outer, row, 4, !reverse, [&](const Values& inner, const Values& cell) {
                           return Values{unary(Op::Sin, inner[0] * scale + cell[0] * outer[0]), inner[0] * cell[0]};
                         });
                       });
                     },
                     2});
  }
  cases.push_back({"scan_of_one_step", [](CaseInputs& in) { return recurrent_layer(in, 1, false); }});
  cases.push_back(
      {"scan_with_unused_outputs", [](CaseInputs& in) { return Values{recurrent_layer(in, 4, false)[0]}; }});
  cases.push_back({"scan_with_unused_carry", [](CaseInputs& in) { return Values{recurrent_layer(in, 4, true)[1]}; }});
  cases.push_back({"scan_without_carries", [](CaseInputs& in) {
                     const Value outer = in.floats({3});
                     return loop({}, {in.floats({4, 3})}, 4, false, [&](const Values&, const Values& x) {
                       return Values{x[0] * outer, x[0], outer, splat(2, outer->type)};
                     });
                   }});
  cases.push_back({"scan_whose_carries_swap", [](CaseInputs& in) {
                     const Value a = in.floats({19});
                     const Value b = in.floats({19});
                     return loop({a, b, a, b, a}, {}, 5, false, [&](const Values& c, const Values&) {
                       return Values{c[1], c[0], c[2], reverse(c[3], {0}) * c[0], b, c[4]};
                     });
                   }});
  cases.push_back({"scan_with_counter_and_mask", [](CaseInputs& in) {
                     const Values initial{in.index(0), in.floats({3})};
                     const Values inputs{in.any(DType::Bool, {6, 3}), in.any(DType::UInt8, {6})};
                     const Value table = in.floats({6, 3});
                     return loop(initial, inputs, 6, false, [&](const Values& c, const Values& x) {
                       const Value row = reshape(gather(table, reshape(c[0], {1})), {3});
                       return Values{c[0] + splat(1, c[0]->type), select(x[0], c[1] * row + row, c[1]), x[1],
                                     unary(Op::Not, x[0])};
                     });
                   }});
  return cases;
}

}  // namespace kerata::check
