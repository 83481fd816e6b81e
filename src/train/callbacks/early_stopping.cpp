#include <cmath>

#include "kerata/callbacks.h"
#include "kerata/model.h"
#include "nn/ranges.h"

namespace kerata {

EarlyStopping::EarlyStopping(EarlyStoppingOptions options)
    : options_(std::move(options)), monitor_(options_.monitor, options_.mode, options_.min_delta) {
  expect_at_least("patience", options_.patience, 0);
}

void EarlyStopping::on_train_begin(Progress& /*progress*/) {
  monitor_.reset();
  waited_ = best_epoch_ = 0;
  stopped_epoch_.reset();
  best_weights_.clear();
}

void EarlyStopping::on_epoch_end(Progress& progress, Logs& logs) {
  if (progress.epoch < options_.start_from_epoch) return;
  const double value = monitor_.read(logs).value_or(NAN);
  ++waited_;
  if (monitor_.record(progress.model, value)) {
    best_epoch_ = progress.epoch;
    if (options_.restore_best_weights) best_weights_ = progress.model.get_weights();
    if (monitor_.improves(progress.model, value, options_.baseline)) waited_ = 0;
  } else if (waited_ >= options_.patience && progress.epoch > 0) {
    stopped_epoch_ = progress.epoch;
    progress.stop_training = true;
  }
}

void EarlyStopping::on_train_end(Progress& progress) {
  if (options_.verbose > 0 && stopped_epoch_) {
    log(LogLevel::Info, fmt::format("Epoch {}: early stopping", *stopped_epoch_ + 1));
  }
  if (best_weights_.empty()) return;
  if (options_.verbose > 0) log(LogLevel::Info, fmt::format("Restoring the weights of epoch {}", best_epoch_ + 1));
  progress.model.set_weights(best_weights_);
  best_weights_.clear();
}

CallbackState EarlyStopping::save_state() const {
  return {Config::Object{{"best", monitor_.save()},
                         {"waited", waited_},
                         {"best_epoch", best_epoch_},
                         {"stopped_epoch", to_config(stopped_epoch_)}},
          best_weights_};
}

void EarlyStopping::restore_state(const CallbackState& state) {
  monitor_.restore(state.values.at("best"));
  from_config(state.values.at("waited"), waited_);
  from_config(state.values.at("best_epoch"), best_epoch_);
  from_config(state.values.at("stopped_epoch"), stopped_epoch_);
  if (options_.restore_best_weights) best_weights_ = state.arrays;
}

}  // namespace kerata
