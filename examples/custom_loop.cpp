// A training loop of one's own, on every replica of a strategy.
// Usage: example_custom_loop [auto|cpu|xla-cpu|gpu|tpu]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  const auto [train, test] = datasets::mnist_5k();
  const Dataset batches = Dataset::from_arrays(train.x / 255, train.y).shuffle().batch(128);

  const Strategy strategy(ClusterResolver(argc > 1 ? argv[1] : "auto"));
  const auto scope = strategy.scope();
  Sequential model{Input({28, 28}), Flatten(), Dense(128, {.activation = "relu"}), Dense(10)};
  const SparseCategoricalCrossentropy loss({.from_logits = true});
  const Adam optimizer({.learning_rate = 0.003});
  const Weights weights = model.trainable_weights();

  // Each replica gets a share of the batch, in which `valid` marks the rows that are not padding.
  const auto step = function([&](const Tensor& x, const Tensor& y, const Tensor& valid) {
    const auto [share_of_loss, gradients] =
        value_and_grad([&] { return loss(y, model(x, {.training = true}), {}, valid); }, weights);
    optimizer.apply(gradients, weights);  // Sums the gradients over the replicas.
    return share_of_loss;
  });

  for (int epoch = 0; epoch < 3; ++epoch) {
    PerReplica last_loss;
    for (const DistributedBatch& batch : strategy.distribute(batches, epoch)) {
      last_loss = strategy.run(step, batch.x[0], batch.y[0], batch.valid);
    }
    // Only reading a value waits for the devices.
    std::cout << "Epoch " << epoch + 1 << ": last loss " << strategy.reduce(ReduceOp::Sum, last_loss).item() << '\n';
  }
  std::cout << "Test accuracy: " << mean(argmax(model.predict(test.x / 255)) == test.y).item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
