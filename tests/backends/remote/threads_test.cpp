#include <gtest/gtest.h>

#include <future>

#include "kerata/kerata.h"
#include "kerata/worker.h"

namespace kerata::test {
namespace {

std::vector<Array> weights_after_training(const std::string& device, std::int64_t rows) {
  static const datasets::Examples digits = datasets::mnist_5k().train;
  const DeviceScope on(Placement::of_type(device));
  Sequential model{Input({28, 28}), Flatten(), Dense(10, {.kernel_initializer = "zeros"})};
  model.compile({.optimizer = "sgd", .loss = SparseCategoricalCrossentropy({.from_logits = true})});
  model.fit(digits.x.slice(0, rows) / 255, digits.y.slice(0, rows), {.epochs = 3, .verbose = 0, .shuffle = false});
  return model.get_weights();
}

// Both ends are in one process, so ThreadSanitizer sees the client's threads and the worker's.
TEST(RemoteThreads, EachGetsItsOwnResults) {
  const Worker first({.device = "cpu", .listen = "127.0.0.1:0"}), second({.device = "cpu", .listen = "127.0.0.1:0"});
  std::vector<std::future<std::vector<Array>>> runs(4);
  for (int i = 0; i < std::ssize(runs); ++i) {
    runs[i] = std::async(std::launch::async, weights_after_training, (i == 0 ? first : second).address(), 100 + i);
  }
  for (int i = 0; i < std::ssize(runs); ++i) EXPECT_EQ(runs[i].get(), weights_after_training("cpu", 100 + i));
}

}  // namespace
}  // namespace kerata::test
