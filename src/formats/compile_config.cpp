#include "formats/compile_config.h"

#include <algorithm>

#include "core/format.h"
#include "formats/upgrade.h"
#include "kerata/optimizers.h"

namespace kerata::formats {
namespace {

class RefusedLoss : public LossImpl {
 public:
  explicit RefusedLoss(std::string problem) : problem_(std::move(problem)) {}
  Tensor call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/) const override { throw InputError(problem_); }

 private:
  std::string problem_;
};

class RefusedOptimizer : public OptimizerImpl {
 public:
  explicit RefusedOptimizer(std::string problem) : OptimizerImpl(SGDOptions()), problem_(std::move(problem)) {}

 private:
  Update begin_step(const Tensor& /*learning_rate*/, const Tensor& /*step*/) const override {
    throw InputError(problem_);
  }

  std::string problem_;
};

template <class Refused, class Part>
Part read_or_refuse_later(const Config& config) {
  Part part;
  try {
    from_config(config, part);
  } catch (const InputError& error) {
    const std::string problem =
        fmt::format("the file's {} cannot be used, so give the model another: {}", Refused::kNoun, error.what());
    warn("{}", problem);
    part = Part(std::make_shared<Refused>(problem));
  }
  return part;
}

bool is_keyed_by_output(const Config& config) { return config.is_object() && config.find("class_name") == nullptr; }

// One item for each output, from a list of as many, from a dict by the outputs' keys, or from one item for all.
Config::List per_output(const Config& config, const std::vector<std::string>& keys) {
  if (config.is_list()) {
    if (config.as_list().size() == keys.size()) return config.as_list();
    if (config.as_list().size() == 1) return per_output(config.as_list().front(), keys);
    reject("expected one for each of {} outputs, found {}", keys.size(), config.as_list().size());
  }
  Config::List items(keys.size(), is_keyed_by_output(config) ? Config() : config);
  if (!is_keyed_by_output(config)) return items;
  for (const auto& [key, item] : config.as_object()) {
    const auto place = std::ranges::find(keys, key);
    if (place == keys.end()) reject("there is no output {}; the outputs are {}", key, join(keys));
    items[place - keys.begin()] = item;
  }
  return items;
}

// Adds all that `config` holds, at whatever depth.
void append_metrics(const Config& config, std::vector<Metric>& metrics) {
  if (config.is_list()) {
    for (const Config& item : config.as_list()) append_metrics(item, metrics);
  } else if (is_keyed_by_output(config)) {
    for (const auto& [key, item] : config.as_object()) append_metrics(item, metrics);
  } else if (!config.is_null()) {
    try {
      Metric metric;
      from_config(config, metric);
      metrics.push_back(metric);
    } catch (const InputError& error) {
      warn("one of the file's metrics is left out: {}", error.what());
    }
  }
}

std::vector<Metric> read_metrics(const Config& config, const std::vector<std::string>& keys, const Origin& origin) {
  // In Keras 2 a flat list is for every output; in Keras 3 it has one metric for each.
  const bool for_each = config.is_list() && config.as_list().size() == keys.size() &&
                        (!origin.is_keras2() || std::ranges::any_of(config.as_list(), &Config::is_list));
  std::vector<Metric> metrics;
  if (keys.size() == 1 || !(for_each || is_keyed_by_output(config))) {
    append_metrics(config, metrics);
    return metrics;
  }
  const Config::List items = per_output(config, keys);
  for (int output = 0; output < std::ssize(items); ++output) {
    std::vector<Metric> own;
    append_metrics(items[output], own);
    for (const Metric& metric : own) {
      // Keras 2 saves the name that it logs, which starts with the output's.
      std::string& name = metric.impl().name;
      if (origin.is_keras2() && name.starts_with(keys[output] + "_")) name.erase(0, keys[output].size() + 1);
      metrics.push_back(metric.for_output(output));
    }
  }
  return metrics;
}

template <class Part>
Config write_or_leave_out(const Part& part, const std::string& what) {
  try {
    return to_config(part);
  } catch (const InputError& error) {
    warn("the model is saved without its {}: {}", what, error.what());
    return {};
  }
}

Config write_metrics(const std::vector<Metric>& metrics, std::size_t outputs) {
  std::vector<Config::List> lists(outputs);
  bool any = false;
  for (const Metric& metric : metrics) {
    const Config config = write_or_leave_out(metric, "metric " + metric.name());
    if (config.is_null()) continue;
    any = true;
    for (int output = 0; output < std::ssize(lists); ++output) {
      if (metric.output().value_or(output) == output) lists[output].push_back(config);
    }
  }
  if (!any) return {};
  return outputs == 1 ? lists.front() : Config::List(lists.begin(), lists.end());
}

}  // namespace

const Config& optimizer_config(const Config& config) {
  return member_or_null(config, config.find("optimizer_config") != nullptr ? "optimizer_config" : "optimizer");
}

CompileOptions read_compile_config(const Config& config, const std::vector<std::string>& output_keys,
                                   const Origin& origin) {
  CompileOptions options;
  if (!optimizer_config(config).is_null()) {
    options.optimizer = read_or_refuse_later<RefusedOptimizer, Optimizer>(optimizer_config(config));
  }
  with_context("loss", [&] {
    for (const Config& loss : per_output(member_or_null(config, "loss"), output_keys)) {
      options.loss.push_back(loss.is_null() ? Loss() : read_or_refuse_later<RefusedLoss, Loss>(loss));
    }
  });
  with_context("loss_weights", [&] {
    if (member_or_null(config, "loss_weights").is_null()) return;
    for (const Config& weight : per_output(config.at("loss_weights"), output_keys)) {
      options.loss_weights.push_back(weight.is_null() ? 1 : weight.as_number());
    }
  });
  with_context("metrics", [&] {
    options.metrics = read_metrics(member_or_null(config, "metrics"), output_keys, origin);
    options.weighted_metrics = read_metrics(member_or_null(config, "weighted_metrics"), output_keys, origin);
  });
  return options;
}

Config write_compile_config(const CompileOptions& options, std::size_t outputs) {
  Config::List losses;
  for (const Loss& loss : options.loss) losses.push_back(write_or_leave_out(loss, "loss"));
  if (losses.size() <= 1) losses.resize(outputs, losses.empty() ? Config() : Config(losses.front()));
  const Config weights = options.loss_weights.empty() ? Config() : to_config(options.loss_weights);
  const Config optimizer = write_or_leave_out(options.optimizer, "optimizer");
  return Config::Object{{"optimizer", optimizer.is_null() ? "rmsprop" : optimizer},
                        {"loss", outputs == 1 ? losses.front() : Config(losses)},
                        {"loss_weights", weights},
                        {"metrics", write_metrics(options.metrics, outputs)},
                        {"weighted_metrics", write_metrics(options.weighted_metrics, outputs)}};
}

}  // namespace kerata::formats
