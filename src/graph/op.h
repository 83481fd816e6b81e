#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kerata::graph {

// Every op has a StableHLO counterpart and its meaning. Each is defined once, in graph/definitions.
// clang-format off
#define KERATA_ELEMENTWISE_OPS(X)                                                                                   \
  X(Negate) X(Abs) X(Sign) X(Floor) X(Round) X(Exp) X(Expm1) X(Log) X(Log1p) X(Sqrt) X(Rsqrt) X(Tanh) X(Logistic)   \
  X(Erf) X(Sin) X(Cos) X(Not)                                                                                       \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(Remainder) X(Power) X(Atan2) X(Maximum) X(Minimum)                     \
  X(And) X(Or) X(Xor) X(ShiftLeft) X(ShiftRight)                                                                    \
  X(Equal) X(NotEqual) X(Less) X(LessEqual) X(Select) X(Convert) X(Bitcast)
#define KERATA_OTHER_OPS(X)                                                                                         \
  X(Parameter) X(Constant) X(Iota) X(ReplicaId)                                                                     \
  X(Broadcast) X(Reshape) X(Transpose) X(Reverse) X(Slice) X(Pad) X(Concatenate) X(StopGradient)                    \
  X(DynamicSlice) X(DynamicUpdateSlice) X(Gather) X(Scatter) X(Sort)                                                \
  X(Reduce) X(Cumulate) X(AllReduce) X(ReduceScatter) X(AllGather)                                                  \
  X(ReduceWindow) X(MaxPoolGrad) X(Dot) X(Conv) X(ConvInputGrad) X(ConvKernelGrad)                                  \
  X(Scan) X(While) X(Cond) X(Call) X(Composite) X(Result)
// clang-format on
#define KERATA_GRAPH_OPS(X) KERATA_OTHER_OPS(X) KERATA_ELEMENTWISE_OPS(X)

// With one of those lists, lets a switch that has no default leave all its ops to another.
#define KERATA_CASE(name) case ::kerata::graph::Op::name:

#define KERATA_ENUMERATOR(name) name,
enum class Op : std::uint8_t { KERATA_GRAPH_OPS(KERATA_ENUMERATOR) };
#undef KERATA_ENUMERATOR

#define KERATA_QUALIFIED(name) Op::name,
inline constexpr Op kAllOps[] = {KERATA_GRAPH_OPS(KERATA_QUALIFIED)};  // NOLINT(modernize-avoid-c-arrays)
#undef KERATA_QUALIFIED

// What passes know of an op without naming it.
enum Trait : std::uint8_t {
  kSource = 1 << 0,          // It has no operands.
  kElementwise = 1 << 1,     // Element i of the result depends on element i of each operand alone.
  kComparison = 1 << 2,      // An elementwise op on two numbers that gives a bool.
  kMoves = 1 << 3,           // It puts its operands' elements, and zeros, at places that are known when it is compiled.
  kView = 1 << 4,            // A move that strides can express.
  kProduct = 1 << 5,         // It sums products, and so costs far more than reading its operands.
  kSeveralResults = 1 << 6,  // It has no value of its own: Result nodes read its results.
  kCollective = 1 << 7,      // It reads the operand of every replica, so all must reach it.
};

bool has_trait(Op op, Trait trait);
inline bool is_elementwise(Op op) { return has_trait(op, kElementwise); }
inline bool is_collective(Op op) { return has_trait(op, kCollective); }
inline bool is_comparison(Op op) { return has_trait(op, kComparison); }

// Such as "conv_input_grad".
std::string_view to_string(Op op);
std::optional<Op> op_named(std::string_view name);

}  // namespace kerata::graph
