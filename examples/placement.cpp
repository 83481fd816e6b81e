// A matrix product, placed on one device and then run on all of them.
// Usage: example_placement [auto|cpu|xla-cpu|gpu|tpu]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  const Strategy strategy(ClusterResolver(argc > 1 ? argv[1] : "auto"));
  const Tensor a = Array({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor b = Array({3, 2}, {1, 2, 3, 4, 5, 6});

  {
    const auto on = device(strategy.placement().name());  // Such as "/TPU:0".
    const Tensor c = matmul(a, b);
    std::cout << "The product is on " << c.device() << ", and its sum is " << sum(c).item() << '\n';
  }

  const auto step = function([](const Tensor& x, const Tensor& y) { return sum(matmul(x, y)); });
  const PerReplica sums = strategy.run(step, a, b);
  for (const Tensor& value : sums.values) std::cout << value.device() << ": " << value.item() << '\n';
  std::cout << "Sum over the replicas: " << strategy.reduce(ReduceOp::Sum, sums).item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
