#include "backends/pjrt/pjrt_backend.h"
#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

bool has_accelerator() {
  return hardware_present(backends::pjrt::Platform::Tpu) || hardware_present(backends::pjrt::Platform::Gpu);
}

TEST(Devices, AreListedWithKindAndMemory) {
  const std::vector<Device> devices = list_devices();
  ASSERT_GE(devices.size(), 9U);
  EXPECT_EQ(devices[0].name, "/CPU:0");
  EXPECT_EQ(devices.back().name, "/XLA_CPU:7");
  for (const Device& found : devices) EXPECT_TRUE(!found.kind.empty() && found.memory_bytes > 0) << found.name;
}

TEST(Devices, AScopePlacesOperations) {
  const Tensor a = Array({2, 2}, {1, 2, 3, 4});
  const Tensor product = [&] {
    const auto on = device("/XLA_CPU:5");
    return matmul(a, a);
  }();
  EXPECT_EQ(product.device(), "/XLA_CPU:5");
  EXPECT_EQ((product + 1).device(), "/XLA_CPU:5");
  const auto on = device("/CPU:0");
  EXPECT_EQ((product + a).device(), "/CPU:0");
  EXPECT_EQ((product + a).to_array(), Array({2, 2}, {8, 12, 18, 26}));
}

TEST(Devices, OneThatIsNotThereIsAnErrorThatHelps) {
  EXPECT_TRUE(rejects([] { Placement("/XLA_CPU:8"); }, {"/XLA_CPU:8", "has 8", "/CPU:0"}));
  EXPECT_TRUE(rejects([] { Strategy(ClusterResolver("xla-cpu"), 9); }, {"9 replicas", "has 8"}));
  EXPECT_TRUE(rejects([] { Strategy(ClusterResolver("cpu"), 2); }, {"1 replica", "xla-cpu"}));
  if (has_accelerator()) GTEST_SKIP() << "the rest needs a machine with no TPU and no GPU";
  EXPECT_TRUE(rejects([] { const auto on = device("/TPU:0"); },
                      {"/CPU:0", "/XLA_CPU:0", "/sys/bus/pci/devices", "pip install libtpu", "KERATA_PJRT_PLUGIN"}));
  EXPECT_TRUE(rejects([] { ClusterResolver("gpu"); }, {"/CPU:0", "/dev/nvidiactl", "pip install"}));
}

TEST(Devices, DetectionSaysWhatItTook) {
  const CapturedLog log;
  const std::string type = ClusterResolver::detect().type();
  EXPECT_TRUE(log.has("Using " + type));
  EXPECT_TRUE(has_accelerator() || type == "cpu") << type;
}

TEST(Strategy, RunsReducesAndGathers) {
  const Strategy strategy(ClusterResolver("xla-cpu"), 3);
  const auto step = function([](const Tensor& x) {
    const Tensor scaled = x * (replica_id() + 1);
    return Tensors{scaled, all_reduce(scaled)};
  });
  const std::vector<PerReplica> results = strategy.run(step, Tensor(Array({1, 2}, {1, 10})));
  EXPECT_EQ(results[0].values[2].device(), "/XLA_CPU:2");
  EXPECT_EQ(strategy.gather(results[0]).to_array(), Array({3, 2}, {1, 10, 2, 20, 3, 30}));
  EXPECT_EQ(strategy.reduce(ReduceOp::Mean, results[0]).to_array(), Array({1, 2}, {2, 20}));
  EXPECT_EQ(strategy.reduce(ReduceOp::Sum, results[0]).to_array(), results[1].values[1].to_array());
  EXPECT_EQ(strategy.gather(strategy.run(step, results[0])[0], 1).to_array(), Array({1, 6}, {1, 10, 4, 40, 9, 90}));
}

TEST(Strategy, SplitsBatchesAndMarksThePadding) {
  const Strategy strategy(ClusterResolver("xla-cpu"), 3);
  std::vector<float> seen;
  for (const DistributedBatch& batch :
       strategy.distribute(Dataset::from_arrays(Array({7}, {1, 2, 3, 4, 5, 6, 7})).batch(5))) {
    const Tensor rows = where(strategy.gather(batch.valid), strategy.gather(batch.x[0]), 0);
    std::ranges::copy(rows.to_array().to_vector(), std::back_inserter(seen));
  }
  EXPECT_EQ(seen, (std::vector<float>{1, 2, 3, 4, 5, 0, 6, 7, 0, 0, 0, 0}));
}

}  // namespace
}  // namespace kerata::test
