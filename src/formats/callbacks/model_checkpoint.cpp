#include <fmt/args.h>

#include <algorithm>
#include <cmath>

#include "formats/callbacks/log_file.h"
#include "kerata/callbacks.h"
#include "kerata/model.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

bool has_finite_weights(const Model& model) {
  return std::ranges::all_of(model.weights(), [](const Weight& weight) {
    const Array values = weight.to_array().astype(DType::Float32);
    return std::ranges::all_of(values.values(), [](float value) { return std::isfinite(value); });
  });
}

std::filesystem::path fill_in_filepath(const std::string& pattern, const Progress& progress, const Logs& logs) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  arguments.push_back(fmt::arg("epoch", progress.epoch + 1));
  arguments.push_back(fmt::arg("batch", progress.step));
  for (const auto& [name, value] : logs) arguments.push_back(fmt::arg(name.c_str(), value));
  try {
    return fmt::vformat(pattern, arguments);
  } catch (const fmt::format_error& error) {
    reject("ModelCheckpoint cannot fill in \"{}\": {}; the names are epoch, batch, {}", pattern, error.what(),
           join(logs.names()));
  }
}

}  // namespace

ModelCheckpoint::ModelCheckpoint(std::filesystem::path filepath, ModelCheckpointOptions options)
    : filepath_(std::move(filepath)), options_(std::move(options)), monitor_(options_.monitor, options_.mode) {
  const std::string_view ending = options_.save_weights_only ? ".weights.h5" : ".keras";
  if (!filepath_.string().ends_with(ending)) {
    reject("with save_weights_only={}, the filepath must end in {}, found {}", options_.save_weights_only, ending,
           filepath_.string());
  }
  if (options_.save_freq) expect_at_least("save_freq", *options_.save_freq, 1);
  set_batch_interval(options_.save_freq.value_or(0));
  monitor_.reset(options_.initial_value_threshold);
}

void ModelCheckpoint::on_train_batch_end(Progress& progress) { save(progress, progress.logs()); }

void ModelCheckpoint::on_epoch_end(Progress& progress, Logs& logs) {
  if (!options_.save_freq) save(progress, logs);
}

void ModelCheckpoint::check(const Progress& progress, const Logs& logs) const {
  fill_in_filepath(filepath_.string(), progress, logs);
  if (options_.save_best_only) monitor_.check(progress.model, logs);
}

void ModelCheckpoint::save(const Progress& progress, const Logs& logs) {
  const Model& model = progress.model;
  const std::filesystem::path path = fill_in_filepath(filepath_.string(), progress, logs);
  const std::optional<double> value = options_.save_best_only ? monitor_.read(logs) : std::nullopt;
  if (options_.save_best_only && !(value && monitor_.improves(model, *value, monitor_.best()))) return;
  // The weights go wrong a step before the loss does. Leave it to `fit` to end the run, and to say at which step.
  if (!has_finite_weights(model)) return warn("not saving {}: the weights hold NaN or infinity", path.string());

  if (model.placement().rank() == 0) formats::make_folders_for(path);
  if (options_.save_weights_only) {
    model.save_weights(path);
  } else {
    model.save(path);
  }
  if (value) monitor_.reset(value);
  if (options_.verbose > 0) log(LogLevel::Info, fmt::format("Epoch {}: saved {}", progress.epoch + 1, path.string()));
}

CallbackState ModelCheckpoint::save_state() const { return {Config::Object{{"best", monitor_.save()}}}; }

void ModelCheckpoint::restore_state(const CallbackState& state) { monitor_.restore(state.values.at("best")); }

}  // namespace kerata
