#include "check/ops/op_cases.h"

#include <limits>

#include "check/arrays.h"
#include "core/random.h"

namespace kerata::check {

graph::Value CaseInputs::of(const Array& argument) {
  arguments.push_back(argument);
  return parameters.emplace_back(graph::parameter({argument.dtype(), argument.shape()}));
}

graph::Value CaseInputs::floats(const Shape& shape, float low, float high) {
  return of(random_array(shape, arguments.size(), low, high));
}

graph::Value CaseInputs::whole(DType dtype, const Shape& shape, std::int64_t low, std::int64_t high) {
  RandomStream random(arguments.size());
  Array array = Array::uninitialized(shape, dtype);
  visit_dtype(dtype, [&]<class T>(T) {
    for (T& value : array.mutable_values<T>()) {
      value = static_cast<T>(low + static_cast<std::int64_t>(random.bits() % (high - low + 1)));
    }
  });
  return of(array);
}

graph::Value CaseInputs::any(DType dtype, const Shape& shape) {
  if (is_float(dtype)) return of(random_array(shape, arguments.size()).astype(dtype));
  return whole(dtype, shape, 0, dtype == DType::Bool ? 1 : std::numeric_limits<std::uint32_t>::max());
}

graph::Body body_on(const graph::Values& like, const Computation& compute) {
  graph::Values parameters;
  for (const graph::Value& value : like) parameters.push_back(graph::parameter(value->type));
  return std::make_shared<graph::Graph>(graph::Graph{parameters, compute(parameters)});
}

OpCases op_cases(int derivatives) {
  OpCases all;
  for (const auto family : kCaseFamilies) {
    for (OpCase& op_case : family()) {
      if (op_case.derivatives >= derivatives) all.push_back(std::move(op_case));
    }
  }
  return all;
}

BuiltCase build_case(const OpCase& op_case) {
  CaseInputs inputs;
  const graph::Values results = op_case.build(inputs);
  return {{inputs.parameters, results}, inputs.arguments};
}

}  // namespace kerata::check
