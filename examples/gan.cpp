// A GAN: a step of your own, with two models and two optimizers. If it is killed, run it again.
// Usage: example_gan [EPOCHS [DEVICE]]

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

constexpr std::int64_t kNoise = 32;

int main(int count, char** arguments) try {
  set_random_seed(1);
  const Sequential generator{Input({kNoise}), Dense(128), LeakyReLU(), Dense(784, {.activation = "sigmoid"}),
                             Reshape({28, 28})};
  const Sequential critic{Input({28, 28}), Flatten(), Dense(128), LeakyReLU(), Dropout(0.2), Dense(1)};
  const Adam generator_optimizer({.learning_rate = 2e-4, .beta_1 = 0.5}),
      critic_optimizer({.learning_rate = 2e-4, .beta_1 = 0.5});

  const auto train_step = [&](StepContext& step) {
    const auto made_up = [&] { return generator(step.normal({step.rows(), kNoise})); };
    const Tensor fakes = made_up();
    step.log("critic_loss", step.minimize(critic_optimizer, critic.trainable_weights(), [&] {
      const Tensor on_real = mean(softplus(-critic(step.x()[0])));
      return on_real + mean(softplus(critic(fakes)));
    }));
    step.log("generator_loss", step.minimize(generator_optimizer, generator.trainable_weights(),
                                             [&] { return mean(softplus(-critic(made_up()))); }));
  };

  Sequential gan{generator, critic};
  if (count > 2) gan.to(Strategy(ClusterResolver(arguments[2])));
  gan.compile({.train_step = train_step});
  const History history = gan.fit(datasets::mnist_5k().train.x / 255, {},
                                  {.batch_size = 96,
                                   .epochs = count > 1 ? std::stoi(arguments[1]) : 50,
                                   .callbacks = {BackupAndRestore("gan-run", {.save_freq = 50})}});
  generator.save("generator.keras");
  std::cout << "Generator's loss: " << history["generator_loss"].back() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
