#include <algorithm>
#include <cmath>

#include "kerata/callbacks.h"
#include "kerata/model.h"
#include "nn/ranges.h"

namespace kerata {

ReduceLROnPlateau::ReduceLROnPlateau(ReduceLROnPlateauOptions options)
    : options_(std::move(options)), monitor_(options_.monitor, options_.mode, options_.min_delta) {
  expect_below_one("factor", options_.factor);
  expect_at_least("patience", options_.patience, 0);
  expect_at_least("cooldown", options_.cooldown, 0);
  expect_at_least("min_lr", options_.min_lr, 0);
}

void ReduceLROnPlateau::on_train_begin(Progress& progress) {
  monitor_.reset();
  waited_ = cooldown_left_ = 0;
  // A rate that follows a schedule cannot be set: better to hear that now than on the first plateau.
  const Optimizer optimizer = progress.model.optimizer();
  with_context("ReduceLROnPlateau", [&] { optimizer.set_learning_rate(optimizer.learning_rate()); });
}

void ReduceLROnPlateau::on_epoch_end(Progress& progress, Logs& logs) {
  const Optimizer optimizer = progress.model.optimizer();
  const double rate = optimizer.learning_rate();
  logs.set("learning_rate", rate);
  const double value = monitor_.read(logs).value_or(NAN);

  if (cooldown_left_ > 0) --cooldown_left_;
  if (monitor_.record(progress.model, value)) {
    waited_ = 0;
  } else if (cooldown_left_ == 0 && ++waited_ >= options_.patience && rate > static_cast<float>(options_.min_lr)) {
    const double reduced = std::max(rate * options_.factor, options_.min_lr);
    optimizer.set_learning_rate(reduced);
    if (options_.verbose > 0) {
      log(LogLevel::Info, fmt::format("Epoch {}: reducing the learning rate to {:g}", progress.epoch + 1, reduced));
    }
    cooldown_left_ = options_.cooldown;
    waited_ = 0;
  }
}

CallbackState ReduceLROnPlateau::save_state() const {
  return {Config::Object{{"best", monitor_.save()}, {"waited", waited_}, {"cooldown_left", cooldown_left_}}};
}

void ReduceLROnPlateau::restore_state(const CallbackState& state) {
  monitor_.restore(state.values.at("best"));
  from_config(state.values.at("waited"), waited_);
  from_config(state.values.at("cooldown_left"), cooldown_left_);
}

}  // namespace kerata
