#include <thread>

#include "graph/identity.h"
#include "graph/ops.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/testing.h"
#include "tensor/executable_cache.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

bool is_waiting(const Tensor& x) { return x.data().deferred != nullptr; }

TEST(Eager, ComputesWhenReadAndKeepsWhatIsStillHeld) {
  const Tensor x = Array({2}, {1, 2});
  const Tensor held = x + x, unrelated = x * x;
  const Tensor y = held * 3 - held;
  EXPECT_TRUE(is_waiting(y));
  EXPECT_EQ(y.to_array(), Array({2}, {4, 8}));
  EXPECT_FALSE(is_waiting(held));
  EXPECT_TRUE(is_waiting(unrelated));
  EXPECT_EQ(held.to_array(), Array({2}, {2, 4}));
}

TEST(Eager, TellsApartProgramsThatDifferOnlyInTheirWiring) {
  const Tensor a = Array::scalar(5), b = Array::scalar(3);
  EXPECT_EQ(((a - b) * a).item(), 10);
  EXPECT_EQ(((a - b) * b).item(), 6);
  EXPECT_EQ((a * (b - a)).item(), -10);
  for (const double number : {2.0, 0.0, 7.0, 1.0, -1.0}) EXPECT_EQ((a * number + number).item(), 6 * number);
}

TEST(Eager, SeesAVariableAsItWas) {
  const Variable weight(Array({2}, {1, 2}));
  const auto train = function([&] { weight.assign(weight * 10); });
  train();
  const Tensor before = weight + 1;
  train();
  EXPECT_EQ(before.to_array(), Array({2}, {11, 21}));
}

TEST(Eager, SeesAnArrayAsItWas) {
  Array buffer = Array::zeros({1});
  float& element = buffer.mutable_values()[0];
  const Tensor before = Tensor(buffer) + 2;
  element = 5;
  EXPECT_EQ(before.item(), 2);
}

TEST(Eager, LetsNoLongChainWait) {
  const Tensor one = Array::scalar(1);
  Tensor total = one + one;
  const std::weak_ptr first = total.shared_data();
  for (int i = 0; i < 20000; ++i) total = total + one;
  EXPECT_TRUE(first.expired());
  EXPECT_EQ(total.item(), 20002);
}

TEST(Eager, ManyUnreadResultsKeepFewArgumentsAlive) {
  Tensors maxima;
  std::vector<std::weak_ptr<const Tensor::Data>> arguments;
  for (int i = 0; i < 40; ++i) {
    const Tensor large = Array::full({1 << 20}, i);
    maxima.push_back(max(large));
    arguments.emplace_back(large.shared_data());
  }
  EXPECT_LE(std::ranges::count_if(arguments, [](const auto& argument) { return !argument.expired(); }), 8);
  for (int i = 0; i < 40; ++i) EXPECT_EQ(maxima[i].item(), i);
}

TEST(Eager, ThreadsMayReadOneTensorAtOnce) {
  for (int round = 0; round < 20; ++round) {
    const Tensor shared = arange(1000) + round;
    const auto read = [&] { EXPECT_EQ(sum(shared).item(), 499500 + 1000 * round); };
    const std::jthread other(read);
    read();
  }
}

TEST(ExecutableCache, KeepsAProgramWhateverTheSizeOfItsArguments) {
  const graph::Value x = graph::parameter({DType::Float32, {1 << 26}});
  const graph::Graph sum{{x}, {x + x}}, product{{x}, {x * x}};
  const auto executable_of = [](const graph::Graph& graph) {
    return tensor::cached_executable(signature(graph), Placement(), 0, [&] { return graph; });
  };
  const auto first = executable_of(sum);
  EXPECT_NE(executable_of(product), first);
  EXPECT_EQ(executable_of(sum), first);
}

TEST(Trace, AConstantCanBeRead) {
  const Variable weight(Array::scalar(1));
  const Tensor sizes = Tensor(Array({2}, {1, 2})) + 1;
  const auto widened = function([&](const Tensor& x) {
    EXPECT_TRUE(test::rejects([&] { (weight + 1).item(); }, {"no values"}));
    return x + zeros({static_cast<std::int64_t>(sum(sizes * arange(2) + 1).item())});
  });
  EXPECT_EQ(widened(1.0).shape(), Shape{5});
}

TEST(Trace, CanBePaused) {
  const Variable traces(Array::scalar(0)), calls(Array::scalar(0));
  const auto count = function([&] {
    {
      const PausedTrace paused;
      traces.assign(traces + 1);
    }
    calls.assign(calls + traces);
  });
  for (int i = 0; i < 3; ++i) count();
  EXPECT_EQ(traces.value().item(), 1);
  EXPECT_EQ(calls.value().item(), 3);
}

}  // namespace
}  // namespace kerata
