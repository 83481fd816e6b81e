#pragma once

#include <functional>

#include "graph/ops.h"

// Graphs with While loops, for the tests of how those are run and stopped.
namespace kerata::test {

inline graph::Value int_scalar(int value) { return graph::splat(value, {DType::Int32, {}}); }

// `function`, on parameters of the types of `like`.
inline graph::Body body_like(graph::Values like, const std::function<graph::Values(const graph::Values&)>& function) {
  for (graph::Value& value : like) value = graph::parameter(value->type);
  return std::make_shared<graph::Graph>(graph::Graph{like, function(like)});
}

// Takes 2 from the int32 scalar `n` until it is 0, which for an odd one is never. Gives the sum of what it was.
inline graph::Value sum_of_evens(const graph::Value& n) {
  using graph::Values;
  const Values start{n, int_scalar(0)};
  const auto goes_on = [](const Values& p) { return Values{binary(graph::Op::NotEqual, p[0], int_scalar(0))}; };
  const auto step = [](const Values& p) { return Values{p[0] - int_scalar(2), p[1] + p[0]}; };
  return while_loop(start, body_like(start, goes_on), body_like(start, step))[1];
}

}  // namespace kerata::test
