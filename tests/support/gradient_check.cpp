#include "support/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/format.h"
#include "core/random.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

constexpr double kDifferenceStep = 1e-6;
constexpr double kSlopeTolerance = 1e-5;
constexpr std::size_t kElementsChecked = 24;  // Of each parameter.

std::vector<std::size_t> sample_positions(std::size_t size, RandomStream& random) {
  std::vector<std::size_t> positions(size);
  std::iota(positions.begin(), positions.end(), 0);
  const std::size_t count = std::min(size, kElementsChecked);
  for (std::size_t i = 0; i < count; ++i) std::swap(positions[i], positions[i + random.below(size - i)]);
  positions.resize(count);
  return positions;
}

// Turns each stop_gradient() into one more parameter, and adds its value to `arguments`.
graph::Graph hold_stopped_values(graph::Graph graph, std::vector<Doubles>& arguments) {
  graph::Values stopped = graph::topological_order(graph.results);
  std::erase_if(stopped, [](const graph::Value& node) { return node->op != graph::Op::StopGradient; });
  for (Doubles& value : evaluate_in_double({graph.parameters, stopped}, arguments)) {
    arguments.push_back(std::move(value));
  }
  graph::Values held;
  for (const graph::Value& node : stopped) held.push_back(graph::parameter(node->type));
  graph.results = graph::substitute(graph.results, stopped, held);
  graph.parameters.insert(graph.parameters.end(), held.begin(), held.end());
  return graph;
}

}  // namespace

::testing::AssertionResult gradients_match_finite_differences(const graph::Graph& graph, const Arrays& arguments) {
  std::vector<Doubles> point;
  for (const Array& argument : arguments) point.push_back(to_doubles(argument));
  const std::vector<Doubles> gradients = evaluate_in_double(gradient_graph(graph), point);

  const graph::Graph function = hold_stopped_values({graph.parameters, floats_among(graph.results)}, point);
  const std::vector<Doubles> centre = evaluate_in_double(function, point);
  std::vector<Doubles> weights;
  weights.reserve(centre.size());
  for (std::size_t i = 0; i < centre.size(); ++i) weights.push_back(to_doubles(result_weights(function.results, i)));
  const auto slope = [&](double& element, double step) {
    const double saved = element;
    element += step;
    const std::vector<Doubles> moved = evaluate_in_double(function, point);
    element = saved;
    double rise = 0;
    for (std::size_t i = 0; i < moved.size(); ++i) {
      for (std::size_t j = 0; j < moved[i].size(); ++j) rise += weights[i][j] * (moved[i][j] - centre[i][j]);
    }
    return rise / step;
  };

  RandomStream random(1);
  auto gradient = gradients.begin();
  for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
    if (arguments[parameter].dtype() != DType::Float32) continue;
    for (const std::size_t position : sample_positions(point[parameter].size(), random)) {
      const double found = gradient->at(position);
      const double left = slope(point[parameter][position], -kDifferenceStep);
      const double right = slope(point[parameter][position], kDifferenceStep);
      const double margin = kSlopeTolerance * (std::abs(found) + 0.1);
      const bool between = found >= std::min(left, right) - margin && found <= std::max(left, right) + margin;
      if (!between || !std::isfinite(found + left + right)) {
        return ::testing::AssertionFailure()
               << fmt::format("element {} of parameter {}, {}, has the gradient {}, but the slopes {} and {}", position,
                              parameter, graph.parameters[parameter]->type, found, left, right);
      }
    }
    ++gradient;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace kerata::test
