#include "formats/compile_config.h"

#include <algorithm>

#include "core/format.h"
#include "formats/function_names.h"
#include "formats/unusable_parts.h"
#include "formats/upgrade.h"
#include "train/model_impl.h"

namespace kerata::formats {
namespace {

constexpr const char* kSettingsKey = "compile_config";
// Settings with an unsaved part go under this key instead, and that part is an object of this class.
constexpr const char* kPartialSettingsKey = "kerata_compile_config";
constexpr const char* kUnsavedClass = "__unsaved__";

bool is_unsaved(const Config& part) { return member_or_null(part, "class_name") == kUnsavedClass; }

template <class Part>
Part read_or_refuse_later(const Config& config, Part (*unusable)(const std::string&)) {
  try {
    if (is_unsaved(config)) return unusable(config.at("reason").as_string());
    Part part;
    from_config(config, part);
    return part;
  } catch (const InputError& error) {
    return unusable(error.what());
  }
}

// What the settings call each output: its key where the outputs are a dict, or else its layer's name.
std::vector<std::string> output_keys(const Model& model, const Origin& origin) {
  if (!ModelImpl::of(model).output_keys.empty()) return ModelImpl::of(model).output_keys;
  if (model.outputs().empty()) return {""};  // A Sequential that is not built will have one.
  std::vector<std::string> keys;
  std::map<std::string, int> counts;
  for (const Symbol& output : model.outputs()) {
    const std::string& name = output.source().layer.name();
    const int earlier = counts[name]++;
    keys.push_back(origin.is_keras2() && earlier > 0 ? fmt::format("{}_{}", name, earlier) : name);
  }
  return keys;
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
    if (std::ranges::count(keys, key) == 0) reject("there is no output {}; the outputs are {}", key, join(keys));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (keys[i] == key) items[i] = item;  // A layer's name stands for all of its outputs.
    }
  }
  return items;
}

Optimizer read_optimizer(const Config& config, const Origin& origin) {
  // Format 1 has a bare name only in place of an optimizer that it could not save.
  if (origin.kerata_format == 1 && config.is_string()) return unusable_optimizer("it could not be saved");
  return read_or_refuse_later(config, unusable_optimizer);
}

Loss read_loss(const Config& config, const std::string& output, const Origin& origin) {
  if (!config.is_null()) return read_or_refuse_later(with_users_functions_marked(config, origin), unusable_loss);
  if (origin.kerata_format != 1) return {};
  return unusable_loss(
      fmt::format("the output {} has none, and Kerata 0.1 wrote the same for one that it could not save", output));
}

void read_losses(const Config& settings, const std::vector<std::string>& keys, const Origin& origin,
                 CompileOptions& options) {
  try {
    const Config::List losses = per_output(member_or_null(settings, "loss"), keys);
    for (std::size_t i = 0; i < keys.size(); ++i) options.loss.push_back(read_loss(losses[i], keys[i], origin));
    if (member_or_null(settings, "loss_weights").is_null()) return;
    with_context("loss_weights", [&] {
      for (const Config& weight : per_output(settings.at("loss_weights"), keys)) {
        options.loss_weights.push_back(weight.is_null() ? 1 : weight.as_number());
      }
    });
  } catch (const InputError& error) {
    options.loss = unusable_loss(error.what());
    options.loss_weights.clear();
  }
}

// Adds all that `config` holds, at whatever depth.
void append_metrics(const Config& config, const Origin& origin, std::vector<Metric>& metrics) {
  if (config.is_list()) {
    for (const Config& item : config.as_list()) append_metrics(item, origin, metrics);
  } else if (is_keyed_by_output(config)) {
    for (const auto& [key, item] : config.as_object()) append_metrics(item, origin, metrics);
  } else if (!config.is_null()) {
    try {
      Metric metric;
      from_config(with_users_functions_marked(config, origin), metric);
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
    append_metrics(config, origin, metrics);
    return metrics;
  }
  const Config::List items = per_output(config, keys);
  for (int output = 0; output < std::ssize(items); ++output) {
    std::vector<Metric> own;
    append_metrics(items[output], origin, own);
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
Config write_or_mark_unsaved(const Part& part) {
  try {
    return to_config(part);
  } catch (const InputError& error) {
    const std::string reason = why_unusable(part.impl()).value_or(error.what());
    warn("the model is saved without its {}, and must be compiled again before it trains: {}", Part::Impl::kNoun,
         reason);
    return Config::Object{{"class_name", kUnsavedClass}, {"reason", reason}};
  }
}

Config write_or_leave_out(const Metric& metric) {
  try {
    return to_config(metric);
  } catch (const InputError& error) {
    warn("the model is saved without its metric {}: {}", metric.name(), error.what());
    return {};
  }
}

Config write_metrics(const std::vector<Metric>& metrics, std::size_t outputs) {
  std::vector<Config::List> lists(outputs);
  bool any = false;
  for (const Metric& metric : metrics) {
    const Config config = write_or_leave_out(metric);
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

const Config& compile_settings(const Config& model_config) {
  return member_or_null(model_config, model_config.find(kSettingsKey) != nullptr ? kSettingsKey : kPartialSettingsKey);
}

const Config& optimizer_config(const Config& settings) {
  return member_or_null(settings, settings.find("optimizer_config") != nullptr ? "optimizer_config" : "optimizer");
}

CompileOptions read_compile_config(const Config& settings, const Model& model, const Origin& origin) {
  const std::vector<std::string> keys = output_keys(model, origin);
  CompileOptions options;
  const Config& optimizer = optimizer_config(settings);
  options.optimizer = optimizer.is_null() ? unusable_optimizer("it has none") : read_optimizer(optimizer, origin);
  read_losses(settings, keys, origin, options);
  try {
    options.metrics = read_metrics(member_or_null(settings, "metrics"), keys, origin);
    options.weighted_metrics = read_metrics(member_or_null(settings, "weighted_metrics"), keys, origin);
  } catch (const InputError& error) {
    warn("some of the file's metrics are left out: {}", error.what());
  }
  return options;
}

void write_compile_config(const Model& model, Config& model_config) {
  const std::optional<CompileOptions>& options = model.compile_options();
  if (!options) return;
  const std::size_t outputs = std::max<std::size_t>(model.outputs().size(), 1);
  Config::List losses;
  for (const Loss& loss : options->loss) losses.push_back(write_or_mark_unsaved(loss));
  if (losses.size() <= 1) losses.resize(outputs, losses.empty() ? Config() : Config(losses.front()));
  if (options->train_step) {
    losses.assign(outputs, Config::Object{{"class_name", kUnsavedClass}, {"reason", "it has a train_step of its own"}});
  }
  const Config weights = options->loss_weights.empty() ? Config() : to_config(options->loss_weights);
  const Config optimizer = write_or_mark_unsaved(options->optimizer);
  const bool is_whole = !is_unsaved(optimizer) && std::ranges::none_of(losses, is_unsaved);
  model_config.set(is_whole ? kSettingsKey : kPartialSettingsKey,
                   Config::Object{{"optimizer", optimizer},
                                  {"loss", outputs == 1 ? losses.front() : Config(losses)},
                                  {"loss_weights", weights},
                                  {"metrics", write_metrics(options->metrics, outputs)},
                                  {"weighted_metrics", write_metrics(options->weighted_metrics, outputs)}});
}

}  // namespace kerata::formats
