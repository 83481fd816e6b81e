#include "support/reference_evaluator.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "core/format.h"
#include "support/reference_ops.h"
#include "support/reference_positions.h"

namespace kerata::test {
namespace {

using Replicated = std::vector<Doubles>;  // One value, by replica.
using Results = std::vector<Replicated>;

class ReferenceEvaluator {
 public:
  ReferenceEvaluator(std::size_t replicas, bool round_floats) : replicas_(replicas), round_floats_(round_floats) {}

  Results call(const graph::Graph& graph, const Results& arguments) const {
    std::unordered_map<graph::Value, Results> known;
    for (std::size_t i = 0; i < graph.parameters.size(); ++i) known[graph.parameters[i]] = {arguments.at(i)};
    for (const graph::Value& node : graph::topological_order(graph.results)) {
      if (node->op == graph::Op::Parameter) continue;
      if (node->op == graph::Op::Result) {
        known[node] = {known.at(node->operands[0]).at(node->get<int>())};
        continue;
      }
      std::vector<const Replicated*> operands;
      for (const graph::Value& operand : node->operands) operands.push_back(&known.at(operand).front());
      known[node] = has_trait(node->op, graph::kSeveralResults) ? apply_several(*node, operands)
                                                                : Results{apply(*node, operands)};
    }
    Results results;
    for (const graph::Value& result : graph.results) results.push_back(known.at(result).front());
    return results;
  }

 private:
  Replicated apply(const graph::Node& node, const std::vector<const Replicated*>& operands) const {
    Replicated result(replicas_);
    for (std::size_t replica = 0; replica < replicas_; ++replica) {
      Doubles& out = result[replica];
      if (node.op == graph::Op::ReplicaId) {
        out = {static_cast<double>(replica)};
      } else if (node.op == graph::Op::AllReduce) {
        out.resize(node.shape().elements());
        for (const Doubles& term : *operands[0]) std::ranges::transform(out, term, out.begin(), std::plus());
      } else if (node.op == graph::Op::ReduceScatter) {
        out.resize(node.shape().elements());
        for (const Doubles& term : *operands[0]) {
          for (std::size_t i = 0; i < out.size(); ++i) out[i] += term[replica * out.size() + i];
        }
      } else if (node.op == graph::Op::AllGather) {
        for (const Doubles& part : *operands[0]) out.insert(out.end(), part.begin(), part.end());
      } else {
        std::vector<const Doubles*> local;
        local.reserve(operands.size());
        for (const Replicated* operand : operands) local.push_back(&(*operand)[replica]);
        out = reference_op(node, local);
      }
      narrow(out, node.dtype());
    }
    return result;
  }

  Results apply_several(const graph::Node& node, const std::vector<const Replicated*>& operands) const {
    Results arguments;
    arguments.reserve(operands.size());
    for (const Replicated* operand : operands) arguments.push_back(*operand);
    switch (node.op) {
      case graph::Op::Sort: return sort(node, arguments[0]);
      case graph::Op::Scan: return scan(node, arguments);
      case graph::Op::While: return while_loop(node, std::move(arguments));
      case graph::Op::Cond: return cond(node, arguments[0], {arguments.begin() + 1, arguments.end()});
      default: return call(*node.bodies.at(0), arguments);
    }
  }

  static Results sort(const graph::Node& node, const Replicated& x) {
    Results results(2);
    for (const Doubles& local : x) {
      const std::vector<Doubles> sorted = reference_sort(local, node.operands[0]->shape()[-1]);
      for (std::size_t i = 0; i < results.size(); ++i) results[i].push_back(sorted[i]);
    }
    return results;
  }

  // Here and in the next, all replicas run a body that any of them needs, so that it can sum over them.
  Results while_loop(const graph::Node& node, Results arguments) const {
    const auto holds = [](const Doubles& flag) { return flag[0] != 0; };
    for (;;) {
      const Replicated goes_on = call(*node.bodies[0], arguments)[0];
      if (std::ranges::none_of(goes_on, holds)) break;
      take_where(call(*node.bodies[1], arguments), arguments, [&](std::size_t r) { return holds(goes_on[r]); });
    }
    arguments.resize(node.bodies[1]->results.size());
    return arguments;
  }

  Results cond(const graph::Node& node, const Replicated& index, const Results& arguments) const {
    Results results(node.bodies[0]->results.size(), Replicated(replicas_));
    for (std::int64_t branch = 0; branch < std::ssize(node.bodies); ++branch) {
      const auto is_it = [&](const Doubles& i) { return clamp_index(i[0], std::ssize(node.bodies) - 1) == branch; };
      if (std::ranges::none_of(index, is_it)) continue;
      take_where(call(*node.bodies[branch], arguments), results, [&](std::size_t r) { return is_it(index[r]); });
    }
    return results;
  }

  template <class Takes>
  void take_where(const Results& from, Results& to, const Takes& replica_takes) const {
    for (std::size_t replica = 0; replica < replicas_; ++replica) {
      if (!replica_takes(replica)) continue;
      for (std::size_t i = 0; i < from.size(); ++i) to[i][replica] = from[i][replica];
    }
  }

  Results scan(const graph::Node& node, const Results& operands) const {
    const auto& spec = node.get<graph::ScanSpec>();
    const graph::Graph& body = *node.bodies[0];
    Results arguments = operands, results;
    for (const graph::Value& result : body.results) {
      results.emplace_back(replicas_, Doubles(spec.length * result->shape().elements()));
    }
    for (std::int64_t iteration = 0; iteration < spec.length; ++iteration) {
      const std::int64_t row = spec.reverse ? spec.length - 1 - iteration : iteration;
      for (int i = spec.carries; i < spec.carries + spec.inputs; ++i) {
        const std::int64_t size = body.parameters[i]->shape().elements();
        for (std::size_t replica = 0; replica < replicas_; ++replica) {
          const auto first = operands[i][replica].begin() + row * size;
          arguments[i][replica].assign(first, first + size);
        }
      }
      const Results next = call(body, arguments);
      std::copy_n(next.begin(), spec.carries, arguments.begin());
      for (std::size_t i = spec.carries; i < next.size(); ++i) {
        for (std::size_t replica = 0; replica < replicas_; ++replica) {
          std::ranges::copy(next[i][replica], results[i][replica].begin() + row * std::ssize(next[i][replica]));
        }
      }
    }
    std::copy_n(arguments.begin(), spec.carries, results.begin());
    return results;
  }

  // Rounds floats and wraps integers.
  void narrow(Doubles& values, DType dtype) const {
    visit_dtype(dtype, [&]<class T>(T) {
      for (double& value : values) {
        if constexpr (std::is_integral_v<T>) {
          value = static_cast<T>(static_cast<std::int64_t>(value));
        } else if (round_floats_) {
          value = static_cast<T>(value);
        }
      }
    });
  }

  std::size_t replicas_;
  bool round_floats_;
};

Array from_doubles(const Doubles& values, const graph::Type& type) {
  Array array = Array::uninitialized(type.shape, type.dtype);
  visit_dtype(type.dtype, [&]<class T>(T) {
    std::ranges::transform(values, array.mutable_values<T>().begin(), [](double x) { return static_cast<T>(x); });
  });
  return array;
}

}  // namespace

Doubles to_doubles(const Array& array) {
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    const std::span<const T> values = array.values<T>();
    return Doubles(values.begin(), values.end());
  });
}

Arrays evaluate_reference(const graph::Graph& graph, const Arrays& arguments) {
  return evaluate_reference_replicas(graph, std::vector<Arrays>(1, arguments)).front();
}

std::vector<Arrays> evaluate_reference_replicas(const graph::Graph& graph, const std::vector<Arrays>& arguments) {
  std::vector<Replicated> values(graph.parameters.size());
  for (const Arrays& replica : arguments) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const graph::Type type{replica.at(i).dtype(), replica[i].shape()};
      if (type != graph.parameters[i]->type) {
        throw std::logic_error(fmt::format("argument {} is {}, not {}", i, type, graph.parameters[i]->type));
      }
      values[i].push_back(to_doubles(replica[i]));
    }
  }
  values = ReferenceEvaluator(arguments.size(), /*round_floats=*/true).call(graph, values);
  std::vector<Arrays> results(arguments.size());
  for (std::size_t replica = 0; replica < results.size(); ++replica) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      results[replica].push_back(from_doubles(values[i][replica], graph.results[i]->type));
    }
  }
  return results;
}

std::vector<Doubles> evaluate_in_double(const graph::Graph& graph, const std::vector<Doubles>& arguments) {
  std::vector<Replicated> values;
  values.reserve(arguments.size());
  for (const Doubles& argument : arguments) values.emplace_back(1, argument);
  std::vector<Doubles> results;
  for (Replicated& result : ReferenceEvaluator(1, /*round_floats=*/false).call(graph, values)) {
    results.push_back(std::move(result.front()));
  }
  return results;
}

}  // namespace kerata::test
