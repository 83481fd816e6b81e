#include <gtest/gtest.h>

#include <optional>

#include "kerata/error.h"
#include "kerata/ops.h"
#include "kerata/strategy.h"
#include "kerata/worker.h"
#include "support/dead_server.h"
#include "support/environment.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

TEST(RemotePlacement, NamesAWorkersDevices) {
  const Worker worker({.device = "xla-cpu", .listen = "127.0.0.1:0"});
  const ClusterSpec::Task task = ClusterResolver(worker.address()).cluster_spec().workers.at(0);
  EXPECT_EQ(task.address, worker.address());
  ASSERT_EQ(task.cores.size(), 8U);
  const std::string full = task.name + "/device:XLA_CPU:3";
  EXPECT_EQ(task.cores[3].name, full);
  EXPECT_EQ(list_devices().back().name, task.cores[7].name);

  const std::string number = task.name.substr(task.name.rfind(':') + 1);
  EXPECT_EQ(task.name, "/job:worker/replica:0/task:" + number);
  const auto on = device("/job:worker/task:" + number + "/device:XLA_CPU:3");
  const Tensor a = Array({2, 2}, {1, 2, 3, 4});
  const Tensor product = matmul(a, a);
  EXPECT_EQ(product.device(), full);
  EXPECT_EQ(product.to_array(), Array({2, 2}, {7, 10, 15, 22}));

  EXPECT_EQ(Placement("/XLA_CPU:3").name(), "/XLA_CPU:3");
  EXPECT_EQ(Placement("/job:localhost/replica:0/task:0/device:CPU:0"), Placement());
  EXPECT_TRUE(rejects([&] { return Placement(task.name + "/device:XLA_CPU:8"); }, {"has 8"}));
  EXPECT_TRUE(rejects([&] { return Placement(task.name + "/device:TPU:0"); }, {"offers no TPU"}));
  EXPECT_TRUE(rejects([] { return Placement("/job:worker/task:99/device:CPU:0"); }, {"worker(s)"}));
  EXPECT_TRUE(rejects([] { return Placement("/job:ps/task:0/device:CPU:0"); }, {"a name looks like"}));
}

TEST(RemotePlacement, AStrategyRunsOnEveryReplica) {
  const Worker worker({.device = "xla-cpu", .listen = "127.0.0.1:0"});
  const Strategy strategy(ClusterResolver(worker.address()), 3);
  const auto square = function([](const Tensor& x) { return x * x; });
  const PerReplica squares = strategy.run(square, PerReplica{{Array::scalar(1), Array::scalar(2), Array::scalar(3)}});
  EXPECT_EQ(squares.values[2].device(), strategy.placement().name(2));
  EXPECT_EQ(strategy.reduce(ReduceOp::Sum, squares).item(), 14);
}

TEST(RemotePlacement, TheEnvironmentNamesWorkers) {
  const WorkerOptions options{.device = "cpu", .listen = "127.0.0.1:0"};
  const Worker first(options), second(options);
  Environment environment;
  environment.set("KERATA_CLUSTER", "");
  environment.set("TPU_NAME", "local");
  environment.set("COLAB_TPU_ADDR", first.address().substr(std::string("grpc://").size()));
  EXPECT_EQ(ClusterResolver::detect().type(), first.address());
  environment.set("TPU_NAME", second.address());
  EXPECT_EQ(ClusterResolver::detect().type(), second.address());
  environment.set("KERATA_CLUSTER", first.address() + "," + second.address());
  EXPECT_EQ(ClusterResolver::detect().cluster_spec().workers.at(1).address, second.address());
  EXPECT_TRUE(ClusterResolver("cpu").cluster_spec().workers.empty());

  const DeadServer nobody;
  environment.set("KERATA_CLUSTER", nobody.url().substr(std::string("http://").size()));
  EXPECT_TRUE(rejects(ClusterResolver::detect, {"KERATA_CLUSTER", "cannot reach", "kerata serve"}));
  EXPECT_TRUE(rejects([] { return ClusterResolver("grpc://127.0.0.1:port"); }, {"HOST:8470"}));
}

TEST(RemotePlacement, ARestartedWorkerIsReachedAgain) {
  std::optional<Worker> worker(std::in_place, WorkerOptions{.device = "cpu", .listen = "127.0.0.1:0"});
  const std::string address = worker->address();
  const auto doubled = [&] {
    const DeviceScope on(Placement::of_type(address));
    return Tensor(Array::scalar(2)) * 2;
  };
  const Tensor before = doubled();
  worker.reset();
  EXPECT_THROW(before.to_array(), Error);
  worker.emplace(WorkerOptions{.device = "cpu", .listen = address});
  EXPECT_EQ(doubled().item(), 4);
}

}  // namespace
}  // namespace kerata::test
