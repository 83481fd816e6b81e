#include "backends/onnx/builder.h"
#include <algorithm>
#include <set>
#include <utility>
#include "core/format.h"
#include "core/scoped_value.h"

namespace kerata::backends::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::GraphProto;
using Kind = graph::Formula::Kind;

struct AttributeWriter {
  void operator()(std::int64_t value) const { typed(AttributeProto::INT).set_i(value); }
  void operator()(float value) const { typed(AttributeProto::FLOAT).set_f(value); }
  void operator()(const std::string& value) const { typed(AttributeProto::STRING).set_s(value); }
  void operator()(const Ints& value) const {
    typed(AttributeProto::INTS).mutable_ints()->Add(value.begin(), value.end());
  }
  void operator()(const GraphProto& value) const { *typed(AttributeProto::GRAPH).mutable_g() = value; }

  AttributeProto& typed(AttributeProto::AttributeType type) const {
    attribute->set_type(type);
    return *attribute;
  }

  AttributeProto* attribute;
};

void remove_unused_nodes(GraphProto& graph, std::set<Name>& used) {
  for (const auto& output : graph.output()) used.insert(output.name());
  auto& nodes = *graph.mutable_node();
  const auto is_needed = [&](const ::onnx::NodeProto& node) {
    return std::ranges::any_of(node.output(), [&](const Name& name) { return used.contains(name); });
  };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!is_needed(*node)) continue;
    used.insert(node->input().begin(), node->input().end());
    for (AttributeProto& attribute : *node->mutable_attribute()) {
      if (attribute.has_g()) remove_unused_nodes(*attribute.mutable_g(), used);
    }
  }
  nodes.erase(std::remove_if(nodes.begin(), nodes.end(), std::not_fn(is_needed)), nodes.end());
}

}  // namespace

std::int64_t type_code(DType dtype) {
  using ::onnx::TensorProto;
  switch (dtype) {
    case DType::Float32: return TensorProto::FLOAT;
    case DType::Float16: return TensorProto::FLOAT16;
    case DType::BFloat16: return TensorProto::BFLOAT16;
    case DType::Int32: return TensorProto::INT32;
    case DType::Int16: return TensorProto::INT16;
    case DType::Int8: return TensorProto::INT8;
    case DType::UInt32: return TensorProto::UINT32;
    case DType::UInt16: return TensorProto::UINT16;
    case DType::UInt8: return TensorProto::UINT8;
    case DType::Bool: return TensorProto::BOOL;
  }
  return TensorProto::UNDEFINED;
}

Builder::Builder(const graph::OpenGraph& open_graph, const Ints& example, int most_opset, std::string prefix)
    : open_graph(open_graph),
      examples_(evaluate(open_graph.formulas, example)),
      most_opset_(most_opset),
      prefix_(std::move(prefix)) {}

Name Builder::fresh(std::string_view kind) { return fmt::format("{}{}_{}", prefix_, kind, names_++); }

Names Builder::add_several(const std::string& op, const Names& inputs, std::size_t outputs,
                           const Attributes& attributes) {
  ::onnx::NodeProto& node = *current_->add_node();
  node.set_op_type(op);
  node.set_name(fresh(op));
  for (const Name& input : inputs) node.add_input(input);
  for (std::size_t i = 0; i < outputs; ++i) node.add_output(fmt::format("{}_{}", node.name(), i));
  for (const auto& [name, value] : attributes) {
    AttributeProto* attribute = node.add_attribute();
    attribute->set_name(name);
    std::visit(AttributeWriter{attribute}, value);
  }
  return {node.output().begin(), node.output().end()};
}

Name Builder::add_tensor(std::int64_t code, const Ints& shape, std::span<const std::byte> bytes) {
  constexpr std::size_t kMostCompared = 256;
  const std::string_view raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  Name* known = raw.size() <= kMostCompared ? &small_tensors_[{code, shape, std::string(raw)}] : nullptr;
  if (known != nullptr && !known->empty()) return *known;
  ::onnx::TensorProto& tensor = *root_.add_initializer();
  tensor.set_name(fresh("constant"));
  tensor.set_data_type(static_cast<int>(code));
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.set_raw_data(std::string(raw));
  if (known != nullptr) *known = tensor.name();
  return tensor.name();
}

Name Builder::constant(const Array& array) {
  auto& [kept, name] = large_tensors_[{array.bytes().data(), array.shape().sizes(), array.dtype()}];
  kept = array;
  if (name.empty()) name = add_tensor(type_code(array.dtype()), array.shape().sizes(), array.bytes());
  return name;
}

Name Builder::ints(const Ints& values) {
  return add_tensor(kInt64, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

Name Builder::integer(std::int64_t value) { return add_tensor(kInt64, {}, std::as_bytes(std::span(&value, 1))); }

Name Builder::size(graph::Size place) {
  if (const auto known = sizes_.find(place); known != sizes_.end()) return known->second;
  const auto& [kind, first, second] = open_graph.formulas[place];
  if (kind == Kind::Number) return ints({first});
  const ScopedValue outermost(current_, &root_);
  if (kind == Kind::Open) {
    const auto& [input, axis] = open_sizes_.at(place);
    return sizes_[place] = add("Shape", {input}, {{"start", axis}, {"end", axis + 1}});
  }
  const Name a = size(first), b = size(second);
  // Div rounds towards zero, and Mod as a floor does.
  if (kind == Kind::FloorDivide) return sizes_[place] = add("Div", {add("Sub", {a, add("Mod", {a, b})}), b});
  return sizes_[place] = add(kind == Kind::Add ? "Add" : kind == Kind::Multiply ? "Mul" : "Max", {a, b});
}

Name Builder::sizes(const std::vector<graph::Size>& list) {
  if (are_numbers(list)) return ints(examples(list));
  Names parts;
  for (const graph::Size place : list) parts.push_back(size(place));
  return parts.size() == 1 ? parts[0] : add("Concat", parts, {{"axis", 0}});
}

Ints Builder::examples(const std::vector<graph::Size>& list) const {
  Ints values;
  for (const graph::Size place : list) values.push_back(examples_[place]);
  return values;
}

bool Builder::are_numbers(const std::vector<graph::Size>& list) const {
  return std::ranges::all_of(list, [&](graph::Size place) { return open_graph.is_number(place); });
}

bool Builder::uses_opset(int wanted) {
  if (wanted <= most_opset_) opset_ = std::max(opset_, wanted);
  return wanted <= most_opset_;
}

void Builder::describe(::onnx::ValueInfoProto& info, const Name& name, std::int64_t code,
                       const std::vector<graph::Size>& shape) const {
  info.set_name(name);
  ::onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(code));
  ::onnx::TensorShapeProto& dims = *type.mutable_shape();
  for (const graph::Size place : shape) {
    const graph::Formula& formula = open_graph.formulas[place];
    if (formula.kind == Kind::Number) {
      dims.add_dim()->set_dim_value(formula.a);
    } else {
      dims.add_dim()->set_dim_param(place == 0 ? "batch" : fmt::format("size_{}", place));
    }
  }
}

Name Builder::add_input(Name name, std::int64_t code, const std::vector<graph::Size>& shape) {
  if (name.empty()) name = fresh("argument");
  describe(*current_->add_input(), name, code, shape);
  for (std::int64_t axis = 0; axis < std::ssize(shape) && current_ == &root_; ++axis)
    open_sizes_.try_emplace(shape[axis], name, axis);
  return name;
}

void Builder::add_output(const Name& value, Name name, std::int64_t code, const std::vector<graph::Size>& shape) {
  const Name copy = add("Identity", {value});
  if (name.empty()) name = copy;
  current_->mutable_node()->rbegin()->set_output(0, name);
  describe(*current_->add_output(), name, code, shape);
}

GraphProto Builder::body(const std::function<void()>& build) {
  GraphProto graph;
  graph.set_name(fresh("body"));
  const ScopedValue inner(current_, &graph);
  build();
  return graph;
}

GraphProto Builder::finish() && {
  std::set<Name> used;
  remove_unused_nodes(root_, used);
  auto& tensors = *root_.mutable_initializer();
  tensors.erase(
      std::remove_if(tensors.begin(), tensors.end(), [&](const auto& tensor) { return !used.contains(tensor.name()); }),
      tensors.end());
  return std::move(root_);
}

}  // namespace kerata::backends::onnx
