#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kerata/array.h"

namespace kerata::graph {

// Every op has a StableHLO counterpart and its meaning. ops.h states each one's operands and shape rule.
enum class Op : std::uint8_t {
  // clang-format off
  Parameter, Constant, Iota, ReplicaId,
  // Elementwise, from Negate to Convert.
  Negate, Abs, Sign, Floor, Exp, Expm1, Log, Log1p, Sqrt, Rsqrt, Tanh, Logistic, Erf, Sin, Cos, Not,
  Add, Subtract, Multiply, Divide, Remainder, Power, Maximum, Minimum, And, Or, Xor, ShiftRight,
  Equal, NotEqual, Less, LessEqual,
  Select, Convert,
  // Moving elements.
  Broadcast, Reshape, Transpose, Reverse, Slice, Pad, DynamicSlice, DynamicUpdateSlice, Concatenate, Gather, ScatterAdd,
  // Sums and products.
  Reduce, ReduceWindow, MaxPoolGrad, Dot, Conv, ConvInputGrad, ConvKernelGrad, AllReduce,
  // Structure. simplify() removes StopGradient, so no backend sees one.
  Scan, Result, StopGradient,
  // clang-format on
};

// Such as "conv_input_grad".
std::string_view to_string(Op op);

constexpr bool is_unary(Op op) { return op >= Op::Negate && op <= Op::Not; }
constexpr bool is_binary(Op op) { return op >= Op::Add && op <= Op::ShiftRight; }
constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::LessEqual; }
constexpr bool is_elementwise(Op op) { return op >= Op::Negate && op <= Op::Convert; }

struct Type {
  DType dtype = DType::Float32;
  Shape shape;

  std::int64_t bytes() const { return shape.elements() * static_cast<std::int64_t>(size_of(dtype)); }
  bool operator==(const Type&) const = default;
};

// Such as "float32(32, 10)".
std::string format_as(const Type& type);

using Sizes = std::vector<std::int64_t>;
using HeightWidth = std::array<std::int64_t, 2>;

enum class Reduction : std::uint8_t { Sum, Max, Min };

struct SliceSpec {
  Sizes start, limit, stride;
  bool operator==(const SliceSpec&) const = default;
};

// Zeros before, after and between the elements of each axis. None is negative.
struct PadSpec {
  Sizes low, high, interior;
  bool operator==(const PadSpec&) const = default;
};

struct ReduceSpec {
  Reduction reduction = Reduction::Sum;
  Axes axes;  // Ascending.
  bool operator==(const ReduceSpec&) const = default;
};

// A window over the height and width of an NHWC array. Padding counts as 0 in a sum and never wins a maximum.
struct PoolSpec {
  Reduction reduction = Reduction::Max;  // Max or Sum.
  HeightWidth window{1, 1}, stride{1, 1}, pad_low{}, pad_high{};
  bool operator==(const PoolSpec&) const = default;
};

// Which operands have their last two axes swapped before the product.
struct DotSpec {
  bool transpose_lhs = false, transpose_rhs = false;
  bool operator==(const DotSpec&) const = default;
};

// The forward convolution, also on its two gradients. Padding is not negative; a dilation of 1 is none.
struct ConvSpec {
  HeightWidth stride{1, 1}, dilation{1, 1}, pad_low{}, pad_high{};
  std::int64_t groups = 1;
  bool operator==(const ConvSpec&) const = default;
};

struct Graph;

// The node's operands are, in order, `carries` initial values, `inputs` arrays whose first axis has size `length`,
// and values that no iteration changes. The body takes them in that order, each input without its first axis, and
// gives the next carries and then its outputs. The node's results are the last carries, then the stacked outputs.
// With `reverse` the iterations run from the last to the first; outputs stay at the place of their inputs.
struct ScanSpec {
  std::shared_ptr<const Graph> body;
  std::int64_t length = 0;
  int carries = 0, inputs = 0;
  bool reverse = false;
  bool operator==(const ScanSpec&) const = default;
};

// Array: Constant. int: Iota's and Concatenate's axis, Result's index. Axes: Broadcast, Transpose, Reverse.
using Attributes = std::variant<std::monostate, Array, int, Axes, SliceSpec, PadSpec, ReduceSpec, PoolSpec, DotSpec,
                                ConvSpec, ScanSpec>;

struct Node;

// Nodes never change, and own their operands, so a value is also the whole expression that computes it.
using Value = std::shared_ptr<const Node>;
using Values = std::vector<Value>;

struct Node {
  Node(Op op, Type type, Values operands, Attributes attributes);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Shape& shape() const { return type.shape; }
  DType dtype() const { return type.dtype; }
  template <class Spec>
  const Spec& get() const {
    return std::get<Spec>(attributes);
  }

  Op op;
  Type type;  // Means nothing for a Scan, whose values are read through Result.
  Values operands;
  Attributes attributes;
};

// A function. The results depend on no Parameter but `parameters`, some of which may be unused.
struct Graph {
  Values parameters;
  Values results;
};

// Every node that `roots` depend on, once, operands first, in the same order for equal expressions.
// A scan's body is a graph of its own and is not entered.
Values topological_order(const Values& roots);

// One line a node, for people and for tests.
std::string to_string(const Graph& graph);

}  // namespace kerata::graph
