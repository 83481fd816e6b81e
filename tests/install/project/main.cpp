#include <kerata/kerata.h>
int main() {
  using namespace kerata;
  const auto [train, test] = datasets::mnist_5k();
  Sequential model{Input({28, 28}), Flatten(), Dense(512, {.activation = "relu"}), Dense(10)};
  const SparseCategoricalCrossentropy loss({.from_logits = true});
  model.compile({.optimizer = "adam", .loss = loss, .metrics = {"accuracy"}});
  model.fit(train.x / 255, train.y, {.epochs = 2, .validation_data = {test.x / 255, test.y}});
  model.save("digits.keras");
}
