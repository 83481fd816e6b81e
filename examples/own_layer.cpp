// A layer of your own, which gets gradients, every device, and a place in model files.

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

// x + sin(frequency * x)^2 / frequency, with a learned frequency for each feature: an activation for periodic data.
class Snake : public UnaryLayer {
 public:
  explicit Snake(double start = 1) : start_(start) {}

  void describe_options(Fields& fields) override { fields("start", start_); }

  void build(const Shape& input) override { gain_ = add_weight("gain", {input[-1]}, {.initializer = "ones"}); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Tensor frequency = start_ * gain_;
    return x + square(sin(frequency * x)) / frequency;
  }

 private:
  double start_;
  Weight gain_;
};

// Lets models with this layer be saved and loaded, as the class "Snake".
const Registration<Snake> snake{"Snake"};

int main() try {
  set_random_seed(1);
  const Tensor x = reshape(arange(256) / 32 - 4, {-1, 1});
  const Array inputs = x.to_array(), targets = sin(2 * x).to_array();

  Sequential model{Input({1}), Dense(32), make_layer<Snake>(3.0), Dense(1)};
  model.compile({.optimizer = Adam({.learning_rate = 0.01}), .loss = "mean_squared_error"});
  model.fit(inputs, targets, {.epochs = 100, .verbose = 0});
  std::cout << "Mean squared error: " << model.evaluate(inputs, targets, {.verbose = 0})["loss"] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
