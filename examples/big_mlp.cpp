// The functional form, with dropout, one-hot labels and validation.
// Usage: example_big_mlp [EPOCHS]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  const int epochs = argc > 1 ? std::stoi(argv[1]) : 5;
  const auto [train, test] = datasets::mnist();
  const auto vectors = [](const Array& x) { return x.reshape({-1, 784}) / 255; };

  const Input inputs({784});
  Symbol hidden = Dropout(0.2)(Dense(4096, {.activation = "relu"})(inputs));
  hidden = Dropout(0.2)(Dense(4096, {.activation = "relu"})(hidden));
  Model model(inputs, Dense(10, {.activation = "softmax"})(hidden));
  model.compile({.optimizer = RMSprop(), .loss = "categorical_crossentropy", .metrics = {"accuracy"}});

  const History history = model.fit(
      vectors(train.x), to_categorical(train.y, 10),
      {.batch_size = 128, .epochs = epochs, .validation_data = {vectors(test.x), to_categorical(test.y, 10)}});
  std::cout << "Test accuracy: " << history["val_accuracy"].at(epochs - 1) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
