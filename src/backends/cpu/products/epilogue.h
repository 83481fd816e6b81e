#pragma once

#include "backends/cpu/simd/reduce.h"
#include "backends/cpu/steps/expression.h"

namespace kerata::backends::cpu {

// The elementwise ops that follow a product. They take its elements while those are in cache, so the product itself is
// never stored. For a weight's gradient, they are the optimizer.
class Epilogue {
 public:
  static constexpr std::int64_t kStagedFloats = 2048;

  Epilogue(StepBuilder& step, const Group& group);

  const Expression& expression() const { return expression_; }
  // Room for kStagedFloats elements on their way to the expression.
  float* staging(std::byte* scratch) const { return reinterpret_cast<float*>(scratch + staging_); }

  // Runs on the sum of `parts` arrays, each of the product's size.
  void run_on_sum(const Frame& frame, const float* partials, std::int64_t parts) const;

 private:
  Expression expression_;
  simd::Fold sum_ = simd::fold(graph::Reduction::Sum, DType::Float32);
  std::int64_t size_, staging_;
};

}  // namespace kerata::backends::cpu
