#include "train/fit_settings.h"
#include <algorithm>
#include <cmath>
#include "core/format.h"
#include "train/epoch.h"
#include "train/identity.h"
#include "train/input_scale.h"

namespace kerata::train {
namespace {

Config class_weight(const FitOptions& options) {
  Config::Object weights;
  for (const auto& [label, weight] : options.class_weight) weights.emplace_back(std::to_string(label), weight);
  return weights;
}

// The data's own divisors are a part of its identity. This is null unless the model's are applied to it.
Config scale_applied_here(const Model& model, const Runner& training) {
  const std::vector<float> divisors = input_divisors(model);
  if (std::ranges::all_of(divisors, [](float divisor) { return divisor == 1; })) return {};
  const Arrays x = training.batches().iterate(0, 0).next().value().x;
  Config applied;
  for (std::size_t i = 0; i < std::min(divisors.size(), x.size()); ++i) {
    if (!is_float(x[i].dtype()) && divisors[i] != 1) applied.set(std::to_string(i), to_config(divisors[i]));
  }
  return applied;
}

Config own_step_variables(const Runner& training) {
  Config::List shapes;
  for (const Variable& variable : training.training_state()) shapes.emplace_back(to_string(variable.shape()));
  return shapes;
}

}  // namespace

void check_fit_options(const FitOptions& options, const Dataset& batches) {
  if (options.epochs < 0 || options.initial_epoch < 0) reject("epochs and initial_epoch must not be negative");
  expect_positive("steps_per_epoch", options.steps_per_epoch);
  expect_positive("validation_steps", options.validation_steps);
  if (batches.is_endless() && !options.steps_per_epoch)
    reject("the Dataset repeats without end, so give steps_per_epoch");
  const std::optional<Dataset>& validation = options.validation_data.dataset;
  if (validation && validation->is_endless() && !options.validation_steps) {
    reject("the validation Dataset repeats without end, so give validation_steps");
  }
  for (const auto& [label, weight] : options.class_weight) {
    if (!std::isfinite(weight)) reject("class_weight has {} for class {}", weight, label);
  }
}

Config fit_schedule(const FitOptions& options, std::int64_t pass) {
  return Config::Object{{"epochs", options.epochs},
                        {"initial_epoch", options.initial_epoch},
                        {"earlier passes over the data", pass},
                        {"steps_per_epoch", to_config(options.steps_per_epoch)},
                        {"validation", options.validation_data.dataset.has_value()},
                        {"class_weight", class_weight(options)}};
}

Config fit_identity(const Model& model, const FitOptions& options, const Runner& training, const Dataset* validation) {
  Config identity = Config::Object{{"model", identity_of(model)},
                                   {"data", identity_of(training.batches())},
                                   {"validation_data", validation != nullptr ? identity_of(*validation) : Config()},
                                   {"input_scale", scale_applied_here(model, training)},
                                   {"class_weight", class_weight(options)},
                                   {"steps_per_epoch", to_config(options.steps_per_epoch)},
                                   {"validation_steps", to_config(options.validation_steps)}};
  if (model.compile_options()->train_step) {
    const std::vector<std::string> logs = training.objective().read().logs.names();
    identity.set("train_step", Config::Object{{"variables", own_step_variables(training)}, {"logs", to_config(logs)}});
  }
  return identity;
}

}  // namespace kerata::train
