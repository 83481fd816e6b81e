#include "backends/conformance/harness.h"

#include <algorithm>
#include <map>

#include "backends/cpu/cpu_backend.h"
#include "backends/pjrt/pjrt_backend.h"
#include "backends/remote/remote.h"
#include "check/arrays.h"
#include "core/format.h"
#include "graph/transform.h"

namespace kerata::test {
namespace {

std::shared_ptr<backends::Backend> make_named_backend(const std::string& name) {
  if (name == "cpu") return backends::cpu::make_cpu_backend();
  if (name == "xla-cpu") return make_pjrt_backend(backends::pjrt::Platform::XlaCpu);
  if (name == "gpu") return make_pjrt_backend(backends::pjrt::Platform::Gpu);
  if (name == "tpu") return make_pjrt_backend(backends::pjrt::Platform::Tpu);
  if (name.starts_with(backends::remote::kScheme)) return backends::remote::load_module().connect(name);
  reject("KERATA_TEST_DEVICE must be gpu, tpu or grpc://HOST:PORT, not \"{}\"", name);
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
  const std::string faults = check::mismatches(actual, expected, relative);
  return faults.empty() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << faults;
}

}  // namespace kerata::test
