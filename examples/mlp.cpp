// A small classifier of handwritten digits.
// Usage: example_mlp [EPOCHS]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  const int epochs = argc > 1 ? std::stoi(argv[1]) : 5;
  const auto [train, test] = datasets::mnist();

  Sequential model{Input({28, 28}), Flatten(), Dense(512, {.activation = "relu"}), Dense(10)};
  model.compile({.optimizer = "adam",
                 .loss = SparseCategoricalCrossentropy({.from_logits = true}),
                 .metrics = {"sparse_categorical_accuracy"}});
  model.summary();
  model.fit(train.x / 255, train.y, {.batch_size = 1024, .epochs = epochs});

  const Logs scores = model.evaluate(test.x / 255, test.y, {.batch_size = 1024});
  std::cout << "Test accuracy: " << scores["sparse_categorical_accuracy"] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
