// A variational autoencoder: a layer adds a part of the loss. Usage: example_vae [EPOCHS]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

// Draws a code from a mean and a log variance, and pays for their distance from the standard normal.
class Sampling : public LayerImpl {
 public:
  Tensors call(const Tensors& inputs, Call& call) const override {
    const Tensor &center = inputs[0], &log_variance = inputs[1];
    call.add_mean_loss(sum(square(center) + exp(log_variance) - log_variance - 1, -1) / 2);
    return {center + exp(log_variance / 2) * call.normal(center.shape())};
  }
};

// The other part: how badly the pixels are rebuilt. So the model needs no targets.
class Rebuilding : public LayerImpl {
 public:
  Tensors call(const Tensors& inputs, Call& call) const override {
    const Tensor &pixels = inputs[0], &logits = inputs[1];
    call.add_mean_loss(sum(binary_crossentropy(pixels, logits, true), -1));
    return {sigmoid(logits)};
  }
};

int main(int count, char** arguments) try {
  set_random_seed(1);
  const auto data = datasets::mnist_5k();

  const Input image({28, 28});
  const Symbol pixels = Flatten()(image);
  const Symbol hidden = Dense(256, {.activation = "relu"})(pixels);
  const Symbol code = make_layer<Sampling>()({Dense(8)(hidden), Dense(8)(hidden)});
  const Sequential decoder{Input({8}), Dense(256, {.activation = "relu"}), Dense(784)};
  Model vae(image, make_layer<Rebuilding>()({pixels, decoder(code)}));

  vae.compile({.optimizer = "adam"});
  vae.fit(data.train.x / 255, {}, {.batch_size = 64, .epochs = count > 1 ? std::stoi(arguments[1]) : 30});
  std::cout << "Test loss: " << vae.evaluate(data.test.x / 255, {}, {.verbose = 0})["loss"] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
