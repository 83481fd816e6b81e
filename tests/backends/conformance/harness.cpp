#include "backends/conformance/harness.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "backends/cpu/cpu_backend.h"
#include "backends/pjrt/pjrt_backend.h"
#include "backends/remote/remote.h"
#include "core/format.h"
#include "graph/transform.h"
#include "support/reference_evaluator.h"

namespace kerata::test {
namespace {

constexpr double kElementTolerance = 2e-5;

std::shared_ptr<backends::Backend> make_named_backend(const std::string& name) {
  if (name == "cpu") return backends::cpu::make_cpu_backend();
  if (name == "xla-cpu") return make_pjrt_backend(backends::pjrt::Platform::XlaCpu);
  if (name == "gpu") return make_pjrt_backend(backends::pjrt::Platform::Gpu);
  if (name == "tpu") return make_pjrt_backend(backends::pjrt::Platform::Tpu);
  if (name.starts_with(backends::remote::kScheme)) return backends::remote::load_module().connect(name);
  reject("KERATA_TEST_DEVICE must be gpu, tpu or grpc://HOST:PORT, not \"{}\"", name);
}

// A sum's rounding error follows the size of its terms, however small the sum is. Cases' inputs are of size 1.
double typical_size(const Doubles& values) {
  double squares = 0;
  for (const double value : values) squares += std::abs(value) < 1e4 ? value * value : 0;
  return std::max(1.0, std::sqrt(squares / static_cast<double>(values.size() + 1)));
}

}  // namespace

backends::Backend& backend_named(const std::string& name) {
  static std::map<std::string, std::shared_ptr<backends::Backend>> made;
  auto& backend = made[name];
  if (!backend) backend = make_named_backend(name);
  return *backend;
}

std::string test_name(std::string name) {
  if (name.starts_with(backends::remote::kScheme)) return "remote";
  std::ranges::replace(name, '-', '_');
  return name;
}

backends::Buffers upload_all(backends::Backend& backend, const Arrays& arrays, int device) {
  backends::Buffers buffers;
  for (const Array& array : arrays) buffers.push_back(backend.upload(array, device));
  return buffers;
}

Arrays download_all(backends::Backend& backend, const backends::Buffers& buffers) {
  Arrays arrays;
  for (const backends::Buffer& buffer : buffers) arrays.push_back(backend.download(buffer).get());
  return arrays;
}

Arrays run_on(backends::Backend& backend, const graph::Graph& graph, const Arrays& arguments,
              const backends::CompileOptions& options, std::int64_t repeats) {
  const auto executable = backend.compile(graph::simplify(graph), options);
  std::vector<backends::Buffers> buffers;
  buffers.push_back(upload_all(backend, arguments));
  backends::Launch launch = executable->run(std::move(buffers), repeats);
  launch.done.get();
  return download_all(backend, launch.results.at(0));
}

::testing::AssertionResult elements_match(const Arrays& actual, const Arrays& expected, bool relative) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " results, not " << expected.size();
  }
  std::string faults;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const graph::Type found_type{actual[i].dtype(), actual[i].shape()};
    const graph::Type type{expected[i].dtype(), expected[i].shape()};
    if (found_type != type) {
      faults += fmt::format("\nresult {} is {}, not {}", i, found_type, type);
      continue;
    }
    const Doubles found = to_doubles(actual[i]);
    const Doubles wanted = to_doubles(expected[i]);
    const double floor = relative ? 0 : typical_size(wanted);
    const auto matches = [&](double a, double b) {
      if (type.dtype != DType::Float32 || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
      return std::abs(a - b) <= kElementTolerance * (std::abs(b) + floor);
    };
    const auto [a, b] = std::ranges::mismatch(found, wanted, matches);
    if (a != found.end()) {
      faults += fmt::format("\nelement {} of result {}, {}, is {}, not {}", a - found.begin(), i, type, *a, *b);
    }
  }
  return faults.empty() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << faults;
}

}  // namespace kerata::test
