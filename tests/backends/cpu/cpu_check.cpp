#include "backends/cpu/cpu_check.h"

#include <hwy/targets.h>

#include <bit>
#include <cmath>
#include <set>

#include "backends/cpu/simd/elementwise.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::test {

::testing::AssertionResult close_to(const Array& actual, const Array& expected) {
  if (actual.dtype() != DType::Float32 || actual.shape() != expected.shape()) {
    return ::testing::AssertionResult(actual == expected) << "the arrays differ";
  }
  const std::span<const float> got = actual.values(), wanted = expected.values();
  float largest = 1;
  for (const float value : wanted) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::abs(got[i] - wanted[i]) <= 1e-5F * largest || got[i] == wanted[i]) continue;
    if (std::isnan(got[i]) && std::isnan(wanted[i])) continue;
    return ::testing::AssertionFailure() << "element " << i << " of " << to_string(actual.shape()) << " is " << got[i]
                                         << ", not " << wanted[i];
  }
  return ::testing::AssertionSuccess();
}

std::int64_t RandomInputs::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

graph::Value RandomInputs::of(const Array& argument) {
  arguments.push_back(argument);
  return parameters.emplace_back(graph::parameter({argument.dtype(), argument.shape()}));
}

graph::Value RandomInputs::floats(const Shape& shape, double zeros) {
  Array array = random_array(shape, random_());
  for (float& value : array.mutable_values()) {
    if (static_cast<double>(random_() % 1000) < zeros * 1000) value = 0;
  }
  return of(array);
}

void RandomInputs::use_bf16() {
  precision = Precision::BF16;
  for (Array& argument : arguments) {
    if (argument.dtype() != DType::Float32) continue;
    for (float& value : argument.mutable_values()) {
      value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xFFFF'0000);
    }
  }
}

backends::Backend& cpu_backend() {
  static const auto backend = backends::cpu::make_cpu_backend();
  return *backend;
}

backends::Buffers upload_to_cpu(const Arrays& arrays) {
  backends::Buffers buffers;
  for (const Array& array : arrays) buffers.push_back(cpu_backend().upload(array, 0));
  return buffers;
}

Arrays run_on_cpu(const graph::Graph& graph, const Arrays& arguments, int state, std::int64_t repeats,
                  Precision precision) {
  const auto executable = cpu_backend().compile(graph, {.state = state, .repeatable = true, .precision = precision});
  const backends::Launch launch = executable->run({upload_to_cpu(arguments)}, repeats);
  Arrays results;
  for (const backends::Buffer& buffer : launch.results[0]) results.push_back(cpu_backend().download(buffer).get());
  return results;
}

void expect_reference_results(const RandomInputs& inputs, const graph::Values& results, int state,
                              std::int64_t repeats) {
  const graph::Graph graph{inputs.parameters, results};
  Arrays arguments = inputs.arguments, expected;
  for (std::int64_t i = 0; i < repeats; ++i) {
    expected = evaluate_reference(graph, arguments);
    std::copy_n(expected.begin(), state, arguments.begin());
  }

  std::set<std::string_view> tried;
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    const std::string_view name = backends::cpu::simd::instruction_set();
    if (!tried.insert(name).second) continue;
    for (const int threads : {1, 3}) {
      const WithThreads scope(threads);
      const Arrays actual = run_on_cpu(graph, inputs.arguments, state, repeats, inputs.precision);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(close_to(actual[i], expected[i]))
            << "result " << i << ", " << name << ", " << threads << " threads";
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace kerata::test
