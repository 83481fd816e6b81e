#include "formats/optimizer_state.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "formats/unusable_parts.h"
#include "formats/upgrade.h"
#include "formats/weight_files.h"

namespace kerata::formats {
namespace {

bool is_scalar_variable(const Variable& variable) { return variable.shape().rank() == 0; }

// Whether it is of the classes that Keras 2.11 replaced. A bare name stands for a new one.
bool is_old_optimizer(const Config& config) {
  return config.is_object() && member_or_null(config, "config").find("use_ema") == nullptr;
}

// In those, the first slot of every weight came first, then every second slot, and so on.
Variables slot_by_slot(const Optimizer& optimizer, const Weights& weights) {
  std::vector<Variables> slots;
  for (const Weight& weight : weights)
    std::erase_if(slots.emplace_back(optimizer.variables({weight})), is_scalar_variable);
  Variables ordered;
  for (std::size_t slot = 0; !slots.empty() && slot < slots.front().size(); ++slot) {
    for (const Variables& own : slots) {
      if (slot < own.size()) ordered.push_back(own[slot]);
    }
  }
  return ordered;
}

// Keras 2.11 to 2.15 do not save Nadam's running product, but it depends on nothing but the step.
double nadam_momentum_product(const Optimizer& nadam) {
  const double beta_1 = to_config(nadam).at("config").at("beta_1").as_number();
  const double steps = std::min(nadam.iterations().to_array().item(), 1e6);
  double product = 1;
  for (int step = 1; step <= steps; ++step) product *= beta_1 * (1 - 0.5 * std::pow(0.96, step));
  return product;
}

// Gives why the state is not for these weights, in which case it changes nothing.
std::optional<std::string> read_state_for(const Weights& weights, const Optimizer& optimizer, const Hdf5Reader& file,
                                          const std::vector<std::string>& datasets, const Config& config,
                                          const Origin& origin) {
  // The versions differ in which scalars they keep and where, so scalars and slots are matched apart.
  std::vector<std::string> saved_scalars, saved_slots;
  for (const std::string& dataset : datasets) {
    (file.shape(dataset).rank() == 0 ? saved_scalars : saved_slots).push_back(dataset);
  }
  Variables scalars, slots;
  for (const Variable& variable : optimizer.variables(weights)) {
    if (origin.is_keras2() && variable.name() == "learning_rate") continue;
    (is_scalar_variable(variable) ? scalars : slots).push_back(variable);
  }
  if (origin.is_keras2() && is_old_optimizer(config)) slots = slot_by_slot(optimizer, weights);

  // Keras 2 may end with a slot that it does not use: plain SGD's momentum, or what only amsgrad needs.
  const bool may_have_spare = origin.is_keras2() && (slots.empty() || optimizer.class_name() == "Adam");
  if (may_have_spare && saved_slots.size() == slots.size() + weights.size()) saved_slots.resize(slots.size());

  // An optimizer that never took a step has no slots.
  const bool counts_fit =
      saved_scalars.size() <= scalars.size() && (saved_slots.empty() || saved_slots.size() == slots.size());
  if (!counts_fit) {
    return fmt::format("it has {} variables, but the trainable weights need {}", datasets.size(),
                       scalars.size() + slots.size());
  }
  StoredVariables stored;
  stored.reserve(saved_scalars.size() + saved_slots.size());
  for (std::size_t i = 0; i < saved_scalars.size(); ++i) stored.push_back({scalars[i], saved_scalars[i]});
  for (std::size_t i = 0; i < saved_slots.size(); ++i) stored.push_back({slots[i], saved_slots[i]});
  if (const auto problems = misshapen(file, stored); !problems.empty()) return problems.front();
  read_variables(file, stored);
  if (optimizer.class_name() == "Nadam" && saved_scalars.size() < scalars.size()) {
    scalars.back().assign(nadam_momentum_product(optimizer));
  }
  return std::nullopt;
}

}  // namespace

void read_optimizer_state(const Hdf5Reader& file, const std::vector<std::string>& datasets, Architecture& architecture,
                          const Config& config, const Origin& origin) {
  Model& model = architecture.model;
  const Optimizer optimizer = model.optimizer();
  if (datasets.empty() || why_unusable(optimizer.impl())) return;
  Weights trained = architecture.order.trainable_first(model);
  trained.resize(model.trainable_weights().size());
  const std::optional<std::string> misfit = read_state_for(trained, optimizer, file, datasets, config, origin);
  if (!misfit) return;

  // Layers may have been frozen after the training.
  Weights thawed = architecture.order.weights(model);
  std::erase_if(thawed, [](const Weight& weight) { return !weight.trainable(); });
  if (!read_state_for(thawed, optimizer, file, datasets, config, origin)) return;

  CompileOptions options = model.compile_options().value_or(CompileOptions());
  options.optimizer = unusable_optimizer("its state is for other weights: " + *misfit);
  model.compile(options);
}

}  // namespace kerata::formats
