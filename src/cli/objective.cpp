#include "cli/objective.h"

#include <cmath>

#include "cli/output.h"
#include "kerata/class_names.h"

namespace kerata::cli {
namespace {

Config options_of(const auto& component) { return to_config(component).at("config"); }

template <class Component>
Component with_option(const Component& component, std::string_view name, Config value) {
  Config config = to_config(component);
  config.set("config", options_of(component).set(name, std::move(value)));
  Component changed;
  from_config(config, changed);
  return changed;
}

// The same optimizer and state, at a fixed rate.
Optimizer without_schedule(const Optimizer& scheduled, const Weights& weights, double rate) {
  const Optimizer fixed = with_option(scheduled, "learning_rate", rate);
  const Variables from = scheduled.variables(weights);
  Variables to = fixed.variables(weights);
  to.erase(to.begin() + 1);  // The rate, for which a schedule has no variable.
  for (std::size_t i = 0; i < from.size(); ++i) to[i].assign(from[i]);
  return fixed;
}

// A name alone means probabilities, and on logits that would train badly without any error.
Loss loss_for(const Model& model, const std::string& name) {
  Loss loss(name);
  if (options_of(loss).find("from_logits") == nullptr || !gives_logits(model)) return loss;
  note("The model gives logits, so {} is computed from logits", name);
  return with_option(loss, "from_logits", true);
}

// A new loss may want its labels in another form than the model's own accuracy does.
void adapt_accuracy(CompileOptions& options) {
  const bool sparse = options.loss[0].impl().targets() == Targets::ClassNumbers;
  for (Metric& metric : options.metrics) {
    if (metric.name() == (sparse ? "categorical_accuracy" : "sparse_categorical_accuracy")) metric = "accuracy";
  }
}

}  // namespace

void ObjectiveFlags::declare_optimizer(CLI::App& parser) {
  parser.add_option("--optimizer", optimizer, "A Keras name, such as adam or sgd")->type_name("NAME");
  parser.add_option("--learning-rate", learning_rate, "Replaces the optimizer's own")->type_name("F");
}

void ObjectiveFlags::declare_scores(CLI::App& parser) {
  parser.add_option("--loss", loss, "A Keras name, such as mse")->type_name("NAME");
  parser.add_option("--metrics", metrics, "Keras names, such as accuracy,mae")
      ->option_text("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void ObjectiveFlags::apply_to(Model& model) const {
  if (learning_rate && !(*learning_rate >= 0 && std::isfinite(*learning_rate))) {
    reject("--learning-rate must be 0 or more, but is {}", *learning_rate);
  }
  CompileOptions options = model.compile_options().value_or(CompileOptions{});
  if (!loss.empty()) {
    options.loss = loss_for(model, loss);
    adapt_accuracy(options);
  }
  if (options.loss.empty()) reject("the model has no loss; give one, such as --loss sparse_categorical_crossentropy");
  if (!metrics.empty()) {
    options.metrics = {metrics.begin(), metrics.end()};
    options.weighted_metrics.clear();
  }
  if (!optimizer.empty()) options.optimizer = optimizer;
  if (learning_rate && options_of(options.optimizer).at("learning_rate").is_object()) {
    note("--learning-rate replaces the model's schedule");
    options.optimizer = without_schedule(options.optimizer, model.trainable_weights(), *learning_rate);
  }
  if (learning_rate) options.optimizer.set_learning_rate(*learning_rate);
  if (learning_rate || !optimizer.empty() || !loss.empty() || !metrics.empty()) model.compile(options);
}

}  // namespace kerata::cli
