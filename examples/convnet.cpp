// Two convolutions, fed from a Dataset, on the best devices that this machine has.
// Usage: example_convnet [EPOCHS]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  const int epochs = argc > 1 ? std::stoi(argv[1]) : 5;
  const auto [train, test] = datasets::mnist();
  const auto rows = [](const datasets::Examples& part) {
    return Dataset::from_arrays(part.x.reshape({-1, 28, 28, 1}) / 255, part.y);
  };

  const Strategy strategy(ClusterResolver::detect());
  const auto scope = strategy.scope();
  Sequential model{Input({28, 28, 1}), Conv2D(256, 3, {.activation = "relu"}), Conv2D(256, 3, {.activation = "relu"}),
                   Flatten(),          Dense(256, {.activation = "relu"}),     Dense(128, {.activation = "relu"}),
                   Dense(10)};
  model.compile({.optimizer = "adam",
                 .loss = SparseCategoricalCrossentropy({.from_logits = true}),
                 .metrics = {"sparse_categorical_accuracy"}});

  const History history =
      model.fit(rows(train).shuffle().repeat().batch(200),
                {.epochs = epochs, .validation_data = rows(test).batch(200), .steps_per_epoch = train.x.rows() / 200});
  std::cout << "Test accuracy: " << history["val_sparse_categorical_accuracy"].at(epochs - 1) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
