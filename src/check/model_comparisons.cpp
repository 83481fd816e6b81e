#include <cmath>
#include <mutex>
#include "check/arrays.h"
#include "check/comparisons.h"
#include "check/layers/layer_cases.h"
#include "core/format.h"
#include "kerata/constraints.h"
#include "kerata/layers.h"
#include "kerata/optimizers.h"
#include "kerata/regularizers.h"
#include "kerata/seed.h"

namespace kerata::check {
namespace {

struct Training {
  std::function<Model()> make;
  Arrays x, y;
  std::int64_t batch_size, epochs = 1;
  bool compares_changes = true;
};

struct Trained {
  Arrays changes;
  double loss;
};

Trained train_on(const Placement& placement, const Training& training, Precision precision = Precision::F32) {
  static std::mutex seeding;
  std::unique_lock lock(seeding);
  set_random_seed(1);
  const DeviceScope scope(placement);
  Model model = training.make();
  const Arrays before = model.get_weights();
  model.random_state()[0].to_array();  // Draws its seed.
  lock.unlock();
  model.set_precision(precision);
  const History history =
      model.fit(training.x, training.y, {.batch_size = training.batch_size, .epochs = training.epochs, .verbose = 0});
  return {change(before, model.get_weights()), history["loss"].back()};
}

std::string compare_training(const Training& training, const Placement& placement,
                             Precision precision = Precision::F32) {
  constexpr double kBf16Slack = 100;  // bfloat16 rounds each activation by up to 0.4%.
  const double slack = precision == Precision::BF16 ? kBf16Slack : 1;
  const Trained found = train_on(placement, training, precision), expected = train_on({}, training);
  std::string faults;
  if (!(std::abs(found.loss - expected.loss) <= slack * kOutputTolerance * std::abs(expected.loss))) {
    faults += fmt::format("\nthe loss is {}, not {}", found.loss, expected.loss);
  }
  const double error = relative_error(found.changes, expected.changes);
  if (training.compares_changes && !(error <= slack * kChangeTolerance)) {
    faults += fmt::format("\nthe changes to the weights are off by {:.3g} of their size", error);
  }
  return faults;
}

// Each kind of state that replicas must agree on, a weight that is sharded unevenly, and a short last batch.
Model mixed_model() {
  Sequential model{Input({8, 8, 3}),
                   Conv2D(8, 3, {.activation = "tanh", .use_bias = false}),
                   BatchNormalization(),
                   Flatten(),
                   Dropout(0.2),
                   Dense(31, {.activation = "tanh", .kernel_regularizer = L2(0.01), .kernel_constraint = MaxNorm(1)}),
                   Dense(2)};
  model.compile({.optimizer = SGD({.learning_rate = 0.02, .momentum = 0.9, .global_clipnorm = 1}), .loss = "mse"});
  return model;
}

}  // namespace

Comparisons layer_comparisons(const Placement& placement) {
  constexpr std::int64_t kRows = 5;
  Comparisons all;
  for (const LayerCase& layer_case : layer_cases()) {
    const Training training{[&layer_case] { return sample_model(layer_case); },
                            sample_inputs(layer_case, kRows),
                            sample_targets(layer_case, kRows),
                            kRows,
                            1,
                            layer_case.has_gradient};
    all.push_back({layer_case.name, [=] { return compare_training(training, placement.replica(0)); }});
  }
  return all;
}

Comparisons training_comparisons(const Placement& placement) {
  const Training training{mixed_model, {random_array({70, 8, 8, 3}, 1)}, {random_array({70, 2}, 2)}, 32, 3};
  const auto on = [&](const Placement& devices, Precision precision = Precision::F32) {
    return [=] { return compare_training(training, devices, precision); };
  };
  Comparisons all{{"one replica", on(placement.replica(0))}, {"bf16", on(placement, Precision::BF16)}};
  if (placement.replicas() == 1) return all;
  all.push_back({"all replicas", on(placement)});
  all.push_back({"sharded optimizer", on(placement.sharded(Sharding::Optimizer))});
  all.push_back({"sharded weights", on(placement.sharded(Sharding::Weights))});
  return all;
}

}  // namespace kerata::check
