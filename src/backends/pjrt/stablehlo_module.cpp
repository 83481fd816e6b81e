#include <unordered_map>

#include "backends/pjrt/pjrt_backend.h"
#include "backends/pjrt/stablehlo_ops.h"
#include "backends/pjrt/topology.h"
#include "core/format.h"
#include "graph/state.h"
#include "graph/transform.h"

namespace kerata::backends::pjrt {
namespace {

const graph::Type kCounterType{DType::Int32, {}};

class GraphWriter {
 public:
  GraphWriter(MlirWriter& out, const Target& target) : out_(out), target_(target) {}

  Ssas call(const graph::Graph& graph, const Ssas& arguments) {
    std::unordered_map<const graph::Node*, Ssas> written;  // Only a scan has more than one value.
    for (std::size_t i = 0; i < arguments.size(); ++i) written[graph.parameters[i].get()] = {arguments[i]};
    const auto look_up = [&](const graph::Values& values) {
      Ssas found;
      for (const graph::Value& value : values) found.push_back(written.at(value.get()).front());
      return found;
    };
    for (const graph::Value& node : graph::topological_order(graph.results)) {
      if (node->op == graph::Op::Result) {
        written[node.get()] = {written.at(node->operands[0].get()).at(node->get<int>())};
      } else if (node->op == graph::Op::Scan) {
        written[node.get()] = scan(node->get<graph::ScanSpec>(), *node->bodies[0], look_up(node->operands));
      } else if (node->op != graph::Op::Parameter) {
        written[node.get()] = {write_op(out_, *node, look_up(node->operands), target_)};
      }
    }
    return look_up(graph.results);
  }

  // The loop carries all the results, though only the first `state` are read again.
  Ssas repeat(const graph::Graph& graph, Ssas arguments, int state, const Ssa& count) {
    Ssas initial(arguments.begin(), arguments.begin() + state);
    for (std::size_t i = state; i < graph.results.size(); ++i) initial.push_back(out_.splat(0, graph.results[i]->type));
    return out_.loop(count, initial, [&](const Ssa&, const Ssas& carried) {
      std::copy_n(carried.begin(), state, arguments.begin());
      return call(graph, arguments);
    });
  }

 private:
  Ssas scan(const graph::ScanSpec& spec, const graph::Graph& body, const Ssas& operands) {
    Ssas initial(operands.begin(), operands.begin() + spec.carries);
    for (std::size_t i = spec.carries; i < body.results.size(); ++i) {
      initial.push_back(out_.splat(0, stacked(body.results[i]->type, spec.length)));
    }
    return out_.loop(out_.splat(spec.length, kCounterType), initial, [&](const Ssa& index, const Ssas& carried) {
      const Ssa row =
          spec.reverse ? out_.op("subtract", {out_.splat(spec.length - 1, kCounterType), index}, index.type) : index;
      Ssas arguments = operands;
      std::copy_n(carried.begin(), spec.carries, arguments.begin());
      for (int i = spec.carries; i < spec.carries + spec.inputs; ++i) {
        arguments[i] = read_row(operands[i], row, body.parameters[i]->type);
      }
      Ssas next = call(body, arguments);
      for (std::size_t i = spec.carries; i < next.size(); ++i) {
        next[i] = write_row(carried[i], row, next[i], body.results[i]->type);
      }
      return next;
    });
  }

  static graph::Type stacked(const graph::Type& row, std::int64_t rows) { return {row.dtype, Shape{rows} + row.shape}; }

  // `operands`, followed by the index at which a row starts.
  Ssas with_row_start(Ssas operands, const Ssa& row, const graph::Type& type) {
    operands.push_back(row);
    operands.insert(operands.end(), type.shape.rank(), out_.splat(0, kCounterType));
    return operands;
  }

  Ssa read_row(const Ssa& rows, const Ssa& row, const graph::Type& type) {
    const graph::Type one = stacked(type, 1);
    const Ssa part = out_.op("dynamic_slice", with_row_start({rows}, row, type), tensor_type(one),
                             list_attribute("slice_sizes", one.shape.sizes()));
    return out_.op("reshape", {part}, tensor_type(type));
  }

  Ssa write_row(const Ssa& rows, const Ssa& row, const Ssa& value, const graph::Type& type) {
    const Ssa part = out_.op("reshape", {value}, tensor_type(stacked(type, 1)));
    return out_.op("dynamic_update_slice", with_row_start({rows, part}, row, type), rows.type);
  }

  MlirWriter& out_;
  Target target_;
};

}  // namespace

std::string emit_stablehlo(const graph::Graph& graph, const CompileOptions& options) {
  return write_module(graph, options, Platform::Tpu);
}

std::string write_module(const graph::Graph& given, const CompileOptions& options, Platform platform) {
  const graph::Graph graph = simplify(given, [](const graph::Node&) { return false; });
  graph::check_state(graph, options.state);
  const Target target{replica_count(options), options.precision, platform};
  MlirWriter out;
  std::vector<std::string> declarations;
  const auto declare = [&](const graph::Type& type) {
    Ssa argument = out.argument(tensor_type(type));
    const auto place = std::ssize(declarations);
    const std::string donation = place < options.state ? fmt::format(" {{tf.aliasing_output = {} : i32}}", place) : "";
    declarations.push_back(fmt::format("{}: {}{}", argument.name, argument.type, donation));
    return argument;
  };
  Ssas arguments;
  for (const graph::Value& parameter : graph.parameters) arguments.push_back(declare(parameter->type));

  GraphWriter writer(out, target);
  const Ssas results = options.repeatable ? writer.repeat(graph, arguments, options.state, declare(kCounterType))
                                          : writer.call(graph, arguments);
  std::vector<std::string> result_types;
  for (const Ssa& result : results) result_types.push_back(result.type);
  return fmt::format(
      "module @kerata attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = {} : i32}} {{\n"
      "  func.func public @main({}) -> ({}) {{\n{}  }}\n}}\n",
      target.replicas, join(declarations), join(result_types), out.finish(results));
}

}  // namespace kerata::backends::pjrt
