#pragma once

#include <limits>

// What the two composites of attention mean, for those who make them and those who have a kernel for them.
namespace kerata::graph::attention {

// Gives the output, and then for each query its largest score and the sum of its powers.
inline constexpr const char* kName = "attention";
// Gives the gradients of the query, the key and the value, and that of the bias if it has a fourth result.
inline constexpr const char* kGradientName = "attention_gradient";

enum Option { kIsCausal, kIsCapped, kGivesZeros, kOptions };

// Any number of masks come last. They, the bias and `kKept` have the shape of the weights.
enum Operand { kQuery, kKey, kValue, kBias, kScale, kCap, kKept, kKeptFactor, kFirstMask };

// The gradient takes these before the same operands. Its plain form has no use for the results of the forward pass.
enum GradientOperand { kOutput, kPeaks, kTotals, kOutputGradient, kFirstOperand };

// Finite, so that a step with no other score gives no NaN, and far enough from the end of the range to subtract from.
inline constexpr float kHiddenScore = -0.7 * std::numeric_limits<float>::max();

}  // namespace kerata::graph::attention
