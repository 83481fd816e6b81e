#include "backends/onnx/item.h"
#include "graph/attention.h"

namespace kerata::backends::onnx {
namespace {

constexpr int kOpsetOfGelu = 20, kOpsetOfAttention = 23;

const graph::CompositeSpec& spec_of(const Step& step) { return step.get<graph::CompositeSpec>(); }

std::vector<Item> normalization(const Step& step) {
  Builder& b = step.builder;
  const Ints& axes = spec_of(step).options;
  const Item& x = *step.operands[0];
  const std::optional<double> epsilon = step.operands[2]->number();
  const bool centers = step.operands.size() == 4;
  if (!epsilon || axes.empty() || std::ranges::min(axes) != x.rank() - std::ssize(axes)) return {};
  const std::vector<graph::Size> row(x.node->shape.end() - std::ssize(axes), x.node->shape.end());
  if (!b.are_numbers(row)) return {};
  const Shape shape(b.examples(row));
  Names inputs{step.whole(0)};
  for (std::size_t i = 1; i < step.operands.size(); i += 2) {
    const Item& weight = *step.operands[i];
    if (const std::optional<double> number = weight.number()) {
      inputs.push_back(b.constant(Array::full(shape, *number)));
    } else if (weight.constant.defined() && weight.constant.size() == shape.elements() &&
               weight.rank() >= shape.rank() && weight.constant.shape().slice(weight.rank() - shape.rank()) == shape) {
      inputs.push_back(b.constant(weight.constant.reshape(shape)));
    } else {
      return {};
    }
  }
  if (!centers && !b.uses_opset(kOpsetOfAttention)) return {};
  return {{step.node, b.add(centers ? "LayerNormalization" : "RMSNormalization", inputs,
                            {{"axis", -std::ssize(axes)}, {"epsilon", static_cast<float>(*epsilon)}})}};
}

// Which pairs count, with both of their axes whole.
Name counted_pairs(const Step& step, const Name& pairs, bool is_causal) {
  namespace at = graph::attention;
  Builder& b = step.builder;
  Name counts = b.add("Expand", {b.scalar(1), pairs});
  if (is_causal) counts = b.add("Trilu", {counts}, {{"upper", 0}});
  counts = b.cast(counts, type_code(DType::Bool));
  for (std::size_t i = at::kFirstMask; i < step.operands.size(); ++i) counts = b.add("And", {counts, step.partial(i)});
  return counts;
}

// Only its first result is ever read outside training.
std::vector<Item> attention(const Step& step) {
  namespace at = graph::attention;
  Builder& b = step.builder;
  const Ints& options = spec_of(step).options;
  const std::optional<double> scale = step.operands[at::kScale]->number();
  const std::vector<graph::Size>&queries = step.operands[at::kQuery]->node->shape,
        &keys = step.operands[at::kKey]->node->shape;
  if (queries.size() != 4 || !scale || *scale <= 0 || options[at::kIsCapped] != 0 ||
      step.operands[at::kKept]->number() != 1 || step.operands[at::kKeptFactor]->number() != 1 ||
      !b.uses_opset(kOpsetOfAttention)) {
    return {};
  }
  const Attributes swap{{"perm", Ints{0, 2, 1, 3}}};
  Names inputs;
  for (const std::size_t i : {at::kQuery, at::kKey, at::kValue})
    inputs.push_back(b.add("Transpose", {step.whole(i)}, swap));
  Attributes attributes{{"scale", static_cast<float>(*scale)}};
  Name counts;
  if (step.operands.size() > at::kFirstMask || step.operands[at::kBias]->number() != 0) {
    counts = counted_pairs(step, b.sizes({queries[1], keys[1]}), options[at::kIsCausal] != 0);
    inputs.push_back(b.add("Where", {counts, step.partial(at::kBias), b.scalar(at::kHiddenScore)}));
  } else {
    attributes.emplace_back("is_causal", options[at::kIsCausal]);
  }
  Name output = b.add("Attention", inputs, attributes);
  if (!counts.empty() && options[at::kGivesZeros] != 0)
    output = b.add("Mul", {output, b.add("ReduceMax", {b.cast(counts, type_code(DType::Float32)), b.ints({-1})})});
  return {{step.node, b.add("Transpose", {output}, swap)}};
}

// Keras's (rows, gates * units) as ONNX's (1, gates * units, rows), with the gates in this order.
Array with_gates_in_order(const Array& weights, const Ints& gates) {
  const Array by_gate = transposed(weights, {1, 0}).reshape({std::ssize(gates), -1});
  const std::vector<std::int32_t> order(gates.begin(), gates.end());
  return by_gate.take(order).reshape({1, weights.shape()[1], weights.shape()[0]});
}

// ONNX's loops take lengths but no masks.
std::vector<Item> recurrence(const Step& step) {
  enum Operand : std::uint8_t {
    kInput,
    kKernel,
    kRecurrentKernel,
    kBias,
    kMask,
    kInputFactors,
    kStateFactors,
    kStates
  };
  enum Option : std::uint8_t { kBackwards, kGivesSequence, kZeroForMask, kResetsAfter };
  Builder& b = step.builder;
  const auto& [name, options] = spec_of(step);
  const auto is_stored = [](const Item* x) { return x->constant.defined() && !x->is_partial; };
  const Item& given_bias = *step.operands[kBias];
  if (!is_stored(step.operands[kKernel]) || !is_stored(step.operands[kRecurrentKernel]) ||
      !(is_stored(&given_bias) || given_bias.number()) || step.operands[kMask]->number() != 1 ||
      step.shape_of(kInputFactors).elements() + step.shape_of(kStateFactors).elements() > 0) {
    return {};
  }
  const Ints gates = name == "lstm" ? Ints{0, 3, 1, 2} : name == "gru" ? Ints{0, 1, 2} : Ints{0};
  const std::int64_t units = step.shape_of(kRecurrentKernel)[0], columns = units * std::ssize(gates);
  Array bias =
      (is_stored(&given_bias) ? given_bias.constant : Array::full(step.shape_of(kBias), given_bias.constant.item()))
          .reshape({-1, columns});
  if (bias.rows() == 1) bias = concatenate({bias, Array::zeros(bias.shape())});
  Names inputs{b.add("Transpose", {step.whole(kInput)}, {{"perm", Ints{1, 0, 2}}}),
               b.constant(with_gates_in_order(step.operands[kKernel]->constant, gates)),
               b.constant(with_gates_in_order(step.operands[kRecurrentKernel]->constant, gates)),
               b.constant(transposed(with_gates_in_order(bias, gates), {0, 2, 1}).reshape({1, -1})), ""};
  for (std::size_t i = kStates; i < step.operands.size(); ++i)
    inputs.push_back(b.add("Unsqueeze", {step.whole(i), b.ints({0})}));
  Attributes attributes{{"hidden_size", units}, {"direction", options[kBackwards] != 0 ? "reverse" : "forward"}};
  if (name == "gru") attributes.emplace_back("linear_before_reset", options[kResetsAfter]);
  const Names found = b.add_several(name == "lstm"  ? "LSTM"
                                    : name == "gru" ? "GRU"
                                                    : "RNN",
                                    inputs, 1 + step.operands.size() - kStates, attributes);
  std::vector<Item> results;
  if (options[kGivesSequence] != 0)
    results.emplace_back(step.node,
                         b.add("Transpose", {b.add("Squeeze", {found[0], b.ints({1})})}, {{"perm", Ints{1, 0, 2}}}));
  for (const Name& state : std::span(found).subspan(1))
    results.emplace_back(step.node, b.add("Squeeze", {state, b.ints({0})}));
  return results;
}

}  // namespace

std::vector<Item> write_composite(const Step& step) {
  Builder& b = step.builder;
  const auto& [name, options] = spec_of(step);
  if (name == "layer_normalization" || name == "rms_normalization") return normalization(step);
  if (name == graph::attention::kName) return attention(step);
  if (name == "lstm" || name == "gru" || name == "simple_rnn") return recurrence(step);
  if (step.operands.size() != 1) return {};
  const Item& x = *step.operands[0];
  if ((name == "softmax" || name == "log_softmax") && options.size() == 1) {
    const std::int64_t axis = axis_in(x.layout, static_cast<int>(options[0]), x.rank());
    return {{step.node,
             b.add(name == "softmax" ? "Softmax" : "LogSoftmax", {step.whole(0, x.layout)}, {{"axis", axis}}),
             x.layout}};
  }
  if ((name == "gelu" || name == "gelu_by_tanh") && b.uses_opset(kOpsetOfGelu))
    return {{step.node, b.add("Gelu", {step.whole(0, x.layout)}, {{"approximate", name == "gelu" ? "none" : "tanh"}}),
             x.layout}};
  return {};
}

}  // namespace kerata::backends::onnx
