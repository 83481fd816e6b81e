// Finds a wide product whose logits only a sparse cross-entropy, its gradient and an accuracy read.

#include "backends/cpu/crossentropy/composite.h"
#include "backends/cpu/rewrites/whole_graph.h"
#include "graph/node_map.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::backends::cpu {
namespace crossentropy {
namespace {

using graph::Op;
using graph::Value;

bool is_composite(const graph::Node& node, std::string_view name, std::size_t operands) {
  return node.op == Op::Composite && node.get<graph::CompositeSpec>().name == name &&
         node.operands.size() == operands && node.bodies[0]->results.size() == 1;
}

bool is_loss(const graph::Node& node) { return is_composite(node, "sparse_categorical_crossentropy", 3); }
bool is_gradient(const graph::Node& node) { return is_composite(node, "sparse_categorical_crossentropy_gradient", 3); }

// Null stands for the graph's caller.
using Readers = graph::NodeMap<graph::Values>;

// Follows all readers of a product, and gives up at the first that the composite could not stand for.
class Match {
 public:
  Match(const Readers& readers, const Value& product) : readers_(readers), product_(product) {
    operands_[kInput] = product->operands[0];
    operands_[kKernel] = product->operands[1];
  }

  std::optional<graph::Values> applied_to(const graph::Values& results) {
    if (!all_readers(product_, &Match::reads_product) || !operands_[kLabels]) return std::nullopt;
    const auto or_zeros = [&](Operand operand, const Shape& shape) {
      if (!operands_[operand]) operands_[operand] = graph::splat(0, {DType::Float32, shape});
    };
    or_zeros(kBias, {classes()});
    or_zeros(kFloor, {});
    or_zeros(kGiven, operands_[kLabels]->shape());
    // A row's weight may rest on the losses, as a focal loss's does.
    if (std::ranges::count(graph::topological_order(operands_, product_->serial), product_) > 0) return std::nullopt;

    graph::Values parameters(kOperands);
    std::ranges::transform(graph::types_of(operands_), parameters.begin(), graph::parameter);
    const graph::Graph plain{parameters, graph::substitute(outputs_, operands_, parameters)};
    return graph::substitute(results, outputs_,
                             graph::composite(operands_, spec_, std::make_shared<graph::Graph>(plain)));
  }

 private:
  using Check = bool (Match::*)(const Value& read, const Value& reader);

  std::int64_t classes() const { return product_->shape()[1]; }
  bool is_turned() const { return product_->get<graph::DotSpec>().transpose_rhs; }

  bool all_readers(const Value& value, Check check) {
    return std::ranges::all_of(readers_.at(*value), [&](const Value& reader) {
      if (!reader) return false;
      if (reader->op != Op::Reshape) return (this->*check)(value, reader);
      return reader->shape().rank() > 0 && reader->shape()[-1] == classes() && all_readers(reader, check);
    });
  }

  bool bind(Operand operand, const Value& value) {
    if (!operands_[operand]) operands_[operand] = value;
    return operands_[operand] == value;
  }

  // If a role comes twice, the kernel does not support the composite, and it is inlined again.
  bool gives(Role role, const Value& output) {
    spec_.options.push_back(role);
    outputs_.push_back(output);
    return true;
  }

  bool reads_product(const Value& product, const Value& reader) {
    if (reader->op != Op::Add) return !operands_[kBias] && reads_logits(product, reader);
    const Value& bias = reader->operands[reader->operands[0] == product ? 1 : 0];
    const bool is_first = !operands_[kBias] && !operands_[kLabels] && outputs_.empty();
    return is_first && bias->op == Op::Broadcast && bias->get<Axes>() == Axes{bias->shape().rank() - 1} &&
           bind(kBias, bias->operands[0]) && all_readers(reader, &Match::reads_logits);
  }

  bool reads_logits(const Value& logits, const Value& reader) {
    if (reader->op != Op::Composite || reader->operands[0] != logits || readers_.at(*reader).size() != 1) return false;
    const Value& result = readers_.at(*reader)[0];
    if (!result) return false;
    const graph::Values& in = reader->operands;
    if (is_composite(*reader, "best_class", 1)) return gives(kBestClasses, result);
    if (is_loss(*reader)) return bind(kLabels, in[1]) && bind(kFloor, in[2]) && gives(kLosses, result);
    return is_gradient(*reader) && bind(kLabels, in[1]) && bind(kGiven, in[2]) && result->type == logits->type &&
           all_readers(result, &Match::reads_gradient);
  }

  bool reads_gradient(const Value& gradient, const Value& reader) {
    if (reader->op == Op::Reduce) {
      const auto& [reduction, axes] = reader->get<graph::ReduceSpec>();
      return reduction == graph::Reduction::Sum && reader->shape().rank() == 1 &&
             std::ranges::count(axes, gradient->shape().rank() - 1) == 0 && gives(kBiasGradient, reader);
    }
    const auto is_dot = [&](const graph::Values& factors, const graph::DotSpec& spec) {
      return reader->op == Op::Dot && reader->operands == factors && reader->get<graph::DotSpec>() == spec;
    };
    if (is_dot({gradient, operands_[kKernel]}, {false, !is_turned()})) return gives(kInputGradient, reader);
    if (!is_dot({operands_[kInput], gradient}, {true, false})) return false;
    if (!is_turned()) return gives(kKernelGradient, reader);
    // That of a kernel which was transposed, as an embedding's table is, is transposed back.
    const graph::Values& next = readers_.at(*reader);
    return next.size() == 1 && next[0] && next[0]->op == Op::Transpose && next[0]->get<Axes>() == Axes{1, 0} &&
           gives(kKernelGradient, next[0]);
  }

  const Readers& readers_;
  Value product_;
  graph::Values operands_ = graph::Values(kOperands), outputs_;
  graph::CompositeSpec spec_{kName, {is_turned()}};
};

// Two of the three products can then skip zeros, which gains more.
bool follows_relu(const Value& x) {
  if (x->op == Op::Reshape || x->op == Op::Multiply) return follows_relu(x->operands[0]);
  return x->op == Op::Select ? follows_relu(x->operands[1]) : x->op == Op::Maximum;
}

// The kernel's gradient is stored, so the logits must be much larger, and each thread needs classes of its own.
bool is_worth_blocks(const graph::Node& product, int threads) {
  constexpr std::int64_t kLeastRows = 256, kLeastClasses = 1024, kLeastClassesOfThread = 96;
  const Value& input = product.operands[0];
  return product.shape()[0] >= std::max(kLeastRows, 2 * input->shape()[1]) &&
         product.shape()[1] >= std::max(kLeastClasses, kLeastClassesOfThread * threads) && !follows_relu(input);
}

}  // namespace
}  // namespace crossentropy

graph::Values with_dense_crossentropies(const graph::Values& results, std::optional<int> threads) {
  namespace own = crossentropy;
  const graph::Values order = graph::topological_order(results);
  const auto is_candidate = [&](const graph::Value& node) {
    return node->op == graph::Op::Dot && node->shape().rank() == 2 && !node->get<graph::DotSpec>().transpose_lhs &&
           (!threads || own::is_worth_blocks(*node, *threads));
  };
  if (std::ranges::none_of(order, is_candidate)) return results;

  own::Readers readers;
  for (const graph::Value& result : results) readers[*result].push_back(nullptr);
  for (const graph::Value& node : order) {
    for (const graph::Value& operand : node->operands) readers[*operand].push_back(node);
  }
  for (const graph::Value& node : order) {
    if (!is_candidate(node)) continue;
    if (const auto fused = own::Match(readers, node).applied_to(results))
      return with_dense_crossentropies(*fused, threads);
  }
  return results;
}

}  // namespace kerata::backends::cpu
