#include <limits>

#include "backends/cpu/cpu_check.h"

namespace kerata {
namespace {

// Some instruction sets convert 16-bit floats in software.
TEST(NarrowTypes, AreConvertedAlikeWithEachInstructionSet) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity(), kNaN = std::numeric_limits<float>::quiet_NaN();
  std::vector<float> values{kInfinity, -kInfinity, kNaN, 65504, 65520, 2049, 257, -200.5F, 1e-7F, 3e9F, -0.0F};
  while (values.size() < 75) values.push_back(values[values.size() - 7] * -0.75F);
  const Array floats({std::ssize(values)}, values);

  test::RandomInputs inputs(0);
  graph::Values results;
  for (const DType from : kAllDTypes) {
    const graph::Value x = inputs.of(floats.astype(from));
    results.push_back(graph::binary(graph::Op::LessEqual, x, graph::reverse(x, {0})));
    // As integers, which are compared exactly, and among which NaN has one form.
    for (const DType to : kAllDTypes) results.push_back(graph::convert(graph::convert(x, to), DType::Int32));
  }
  test::expect_reference_results(inputs, results);
}

}  // namespace
}  // namespace kerata
