// One wide convolution and 103 million weights, built a layer at a time.
// Usage: example_wide_conv [EPOCHS]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  const int epochs = argc > 1 ? std::stoi(argv[1]) : 5;
  const auto [train, test] = datasets::mnist();
  const auto images = [](const Array& x) { return x.reshape({-1, 28, 28, 1}) / 255; };

  Sequential model;
  model.add(Conv2D(256, 3, {.padding = "same", .activation = "relu", .input_shape = {28, 28, 1}}));
  model.add(Flatten());
  model.add(Dense(512, {.activation = "relu"}));
  model.add(Dense(10));
  model.compile({.optimizer = "adam",
                 .loss = SparseCategoricalCrossentropy({.from_logits = true}),
                 .metrics = {"sparse_categorical_accuracy"}});
  model.fit(images(train.x), train.y, {.batch_size = 1024, .epochs = epochs});

  const Logs scores = model.evaluate(images(test.x), test.y, {.batch_size = 1024});
  std::cout << "Test accuracy: " << scores["sparse_categorical_accuracy"] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
