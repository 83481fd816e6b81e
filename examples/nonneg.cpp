// A regression whose hidden kernels are kept from going negative.
// Usage: example_nonneg TABLE.npz [EPOCHS]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

int main(int argc, char** argv) try {
  if (argc < 2) throw InputError("name an .npz file that holds x, with 57 columns, and y, with 3");
  const datasets::Examples rows = datasets::load(argv[1]).train;
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 5;

  Sequential model{Input({57}), Dense(57)};
  for (const int units : {60, 100, 50}) model.add(Dense(units, {.activation = "relu", .kernel_constraint = NonNeg()}));
  model.add(Dense(3));
  model.compile({.optimizer = "adam", .loss = "mean_squared_error"});
  model.fit(rows.x, rows.y, {.batch_size = 32, .epochs = epochs, .sample_weight = rows.sample_weight});

  const std::vector<float> kernel = model.get_layer("dense_1").get_weights()[0].to_vector();
  std::cout << "Least constrained weight: " << std::ranges::min(kernel) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
