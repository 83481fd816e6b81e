#pragma once

#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {

// It has BatchNormalization, dropout, a regularizer and a constraint. No number of replicas divides its kernels.
inline Model sharded_model(const Strategy& strategy, const Optimizer& optimizer) {
  set_random_seed(1);
  Sequential model{
      Input({67}),  Dense(71, {.activation = "tanh", .kernel_regularizer = L2(0.01)}),    BatchNormalization(),
      Dropout(0.2), Dense(73, {.activation = "tanh", .kernel_constraint = MaxNorm(0.9)}), Dense(2)};
  model.to(strategy).compile({.optimizer = optimizer, .loss = "mse", .metrics = {"mae"}});
  return model;
}

inline Optimizer clipping_sgd() { return SGD({.learning_rate = 0.05, .momentum = 0.9, .global_clipnorm = 0.5}); }

inline Dataset sharded_data() {
  return Dataset::from_arrays(random_array({49, 67}, 1), random_array({49, 2}, 2)).batch(16);
}

inline void expect_agreement_with_cpu(const Strategy& strategy,
                                      const std::function<Optimizer()>& optimizer = clipping_sgd) {
  Model sharded = sharded_model(strategy, optimizer()), whole = sharded_model(Strategy(Placement()), optimizer());
  const Arrays initial = whole.get_weights();
  const FitOptions options{.epochs = 2, .verbose = 0, .validation_data = sharded_data()};
  const History actual = sharded.fit(sharded_data(), options), expected = whole.fit(sharded_data(), options);
  EXPECT_LT(relative_error(change(initial, sharded.get_weights()), change(initial, whole.get_weights())),
            kChangeTolerance);
  for (const std::string& name : expected.names())
    EXPECT_NEAR(actual[name].back() / expected[name].back(), 1, kOutputTolerance) << name;
  EXPECT_LT(relative_error(sharded.predict(sharded_data()), whole.predict(sharded_data())), kChangeTolerance);
}

}  // namespace kerata::test
