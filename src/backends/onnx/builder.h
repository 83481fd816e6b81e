#pragma once

#include <onnx/onnx_pb.h>
#include <functional>
#include <map>
#include <variant>
#include "graph/open/open_graph.h"

namespace kerata::backends::onnx {

using Name = std::string;
using Names = std::vector<Name>;
using Ints = graph::Sizes;
using Attributes =
    std::vector<std::pair<std::string, std::variant<std::int64_t, float, std::string, Ints, ::onnx::GraphProto>>>;

inline constexpr int kLeastOpset = 18, kMostOpset = 23;
inline constexpr std::int64_t kInt64 = ::onnx::TensorProto::INT64;

std::int64_t type_code(DType dtype);

// Adds ONNX's nodes to a graph. Constants and sizes go to the outermost one, where every body sees them.
class Builder {
 public:
  // `prefix` starts no name of the caller's.
  Builder(const graph::OpenGraph& open_graph, const Ints& example, int most_opset, std::string prefix);

  Name add(const std::string& op, const Names& inputs, const Attributes& attributes = {}) {
    return add_several(op, inputs, 1, attributes).front();
  }
  Names add_several(const std::string& op, const Names& inputs, std::size_t outputs, const Attributes& attributes = {});
  Name cast(const Name& x, std::int64_t code) { return add("Cast", {x}, {{"to", code}}); }

  Name constant(const Array& array);
  Name scalar(double value, DType dtype = DType::Float32) { return constant(Array::scalar(value, dtype)); }
  // Of int64, with one axis or none.
  Name ints(const Ints& values);
  Name integer(std::int64_t value);
  Name sizes(const std::vector<graph::Size>& list);
  Name size_as_scalar(graph::Size size) { return add("Squeeze", {sizes({size})}); }
  Ints examples(const std::vector<graph::Size>& list) const;
  bool are_numbers(const std::vector<graph::Size>& list) const;

  // Whether operators of this opset may be used. The model then has at least that one.
  bool uses_opset(int wanted);
  int opset() const { return opset_; }

  // These two are for the graph that is being built. An empty name is made up.
  Name add_input(Name name, std::int64_t code, const std::vector<graph::Size>& shape);
  void add_output(const Name& value, Name name, std::int64_t code, const std::vector<graph::Size>& shape);

  // What `build` adds.
  ::onnx::GraphProto body(const std::function<void()>& build);
  // The outermost graph, without what no output needs.
  ::onnx::GraphProto finish() &&;

  const graph::OpenGraph& open_graph;

 private:
  Name fresh(std::string_view kind);
  Name add_tensor(std::int64_t code, const Ints& shape, std::span<const std::byte> bytes);
  Name size(graph::Size place);
  void describe(::onnx::ValueInfoProto& info, const Name& name, std::int64_t code,
                const std::vector<graph::Size>& shape) const;

  Ints examples_;
  int most_opset_, opset_ = kLeastOpset;
  std::string prefix_;
  std::size_t names_ = 0;
  ::onnx::GraphProto root_;
  ::onnx::GraphProto* current_ = &root_;
  std::map<graph::Size, Name> sizes_;
  std::map<graph::Size, std::pair<Name, std::int64_t>> open_sizes_;  // The input and the axis that each is read from.
  std::map<std::tuple<std::int64_t, Ints, std::string>, Name> small_tensors_;
  std::map<std::tuple<const std::byte*, Ints, DType>, std::pair<Array, Name>> large_tensors_;
};

}  // namespace kerata::backends::onnx
