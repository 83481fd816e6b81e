// Forecasts the next steps of a series from its last ones, with an encoder and a decoder.

#include <kerata/kerata.h>

#include <iostream>

using namespace kerata;

constexpr std::int64_t kPast = 24, kFuture = 6;

int main() try {
  set_random_seed(1);
  const Tensor hours = arange(2000);
  const Tensor series = sin(hours * 0.26) + 0.5 * sin(hours * 0.037) + 0.05 * random::normal(hours.shape());
  const Tensor windows = expand_dims(extract_sequences(series, kPast + kFuture, 1), -1);
  const Array past = slice(windows, 1, 0, kPast).to_array(),
              future = slice(windows, 1, kPast, kPast + kFuture).to_array();

  Sequential model{Input({kPast, 1}), GRU(32), RepeatVector(kFuture), GRU(32, {.return_sequences = true}),
                   TimeDistributed(Dense(1))};
  model.compile({.optimizer = Adam({.learning_rate = 0.01}), .loss = "mse", .metrics = {"mae"}});
  const History history = model.fit(past, future, {.epochs = 25, .validation_split = 0.2});
  std::cout << "Mean error on the last fifth: " << history["val_mae"].back() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
