#include "train/fit_loop.h"
#include <algorithm>
#include <utility>
#include "core/format.h"
#include "kerata/progress_watcher.h"
#include "train/callbacks/after_each_call.h"
#include "train/callbacks/expect_logs.h"
#include "train/fit_settings.h"
#include "train/identity.h"
#include "train/model_impl.h"

namespace kerata::train {

FitLoop::FitLoop(Model& model, const Dataset& batches, const FitOptions& options, std::int64_t first_validation_row)
    : model_(model),
      ranks_(model.placement()),
      options_(options),
      callbacks_(options.callbacks),
      training_(model, Mode::Train, batches, options.class_weight),
      progress_{.model = model,
                .epoch = options.initial_epoch,
                .epochs = options.epochs,
                .steps = options.steps_per_epoch ? options.steps_per_epoch : batches.cardinality(),
                .logs = [this] { return read_logs(); }} {
  check_fit_options(options, batches);
  if (options.verbose > 0 && ranks_.is_first()) {
    callbacks_.emplace_back(bar_.emplace(ProgressBar::Screen::standard_error(options.verbose), true));
  }
  std::int64_t& passes = ModelImpl::of(model).passes;
  if (options.initial_epoch > 0) passes = options.initial_epoch;
  if (ranks_.are_several()) expect_same_on_all_ranks(ranks_, fit_schedule(options, passes));
  training_.start_pass(passes);
  if (training_.feeds_model()) scales_.emplace(model, training_.layout(), batches);
  if (options.validation_data.dataset) {
    with_context("the validation data", [&] { validation_.emplace(model, options, batches, first_validation_row); });
  }
  ++passes;
}

History FitLoop::run() {
  try {
    return run_epochs();
  } catch (...) {
    if (bar_) bar_->on_train_end(progress_);  // Ends its line, for the message that follows.
    throw;
  }
}

History FitLoop::run_epochs() {
  objective().reset();
  check_monitors();
  open_backup();
  // Last, so that what is saved includes all that the other callbacks do at that step.
  callbacks_.emplace_back(AfterEachCall([this] { confer(); }, backup_ ? backup_->step_interval() : 0));
  notify(&Callback::on_train_begin);
  if (backup_) backup_->restore();
  if (scales_) scales_->keep();
  agree_on_stopping();
  if (bar_ && progress_.step > 0) bar_->on_epoch_begin(progress_);
  // A run may have been saved within the epoch in which a callback stopped it.
  while (progress_.epoch < options_.epochs && (!progress_.stop_training || progress_.step > 0)) {
    run_epoch();
    ++progress_.epoch;
    last_epoch_steps_ = std::exchange(progress_.step, 0);
    confer();
  }
  if (backup_) backup_->finish();
  model_.optimizer().finalize_variable_values(model_.trainable_weights());
  if (!history_.epochs.empty()) --progress_.epoch;  // As in Keras, the end of the run belongs to its last epoch.
  progress_.step = last_epoch_steps_;
  notify(&Callback::on_train_end);
  if (backup_) backup_->close();
  return history_;
}

void FitLoop::check_monitors() const {
  if (options_.callbacks.empty()) return;
  expect_logs(options_.callbacks, progress_, objective().read().logs,
              validation_ ? validation_->runner().objective().read().logs : Logs());
}

// Comes before any callback writes a file, so that a run that is refused changes nothing.
void FitLoop::open_backup() {
  for (const CallbackRef& callback : options_.callbacks) {
    const auto* wanted = dynamic_cast<const BackupAndRestore*>(&*callback);
    if (wanted == nullptr) continue;
    if (backup_) reject("a run takes one BackupAndRestore, but more were given");
    backup_.emplace(
        *wanted, RunState{progress_, history_, training_, callbacks_},
        fit_identity(model_, options_, training_, validation_ ? &validation_->runner().batches() : nullptr));
  }
}

// One rank alone may have a reason to stop: only the first shows the logs, and so notices a NaN early.
void FitLoop::agree_on_stopping() {
  progress_.stop_training = ranks_.any("asking whether to stop", progress_.stop_training);
}

void FitLoop::confer() {
  agree_on_stopping();
  if (!backup_) return;
  backup_->save_if_due();
  agree_on_stopping();  // It may have read the logs.
}

void FitLoop::run_epoch() {
  Logs logs = train_epoch();
  if (invalid_step_) {
    report_invalid_loss();
  } else {
    if (validation_) validation_->add_logs(logs, training_, progress_, callbacks_, backup_ ? &*backup_ : nullptr);
    for (const CallbackRef& callback : callbacks_) callback->on_epoch_end(progress_, logs);
  }
  history_.epochs.push_back(std::move(logs));
  history_.epoch_seconds.push_back(progress_.seconds);
}

void FitLoop::notify(void (Callback::*event)(Progress&)) {
  for (const CallbackRef& callback : callbacks_) (callback.operator->()->*event)(progress_);
}

// A loss that is not finite is noticed whenever the logs are read, and ends the epoch.
Logs FitLoop::read_logs() { return read_logs(objective().sums()); }
Logs FitLoop::read_logs(const Tensor& sums) {
  Objective::Reading reading = objective().read(sums);
  invalid_step_ = reading.invalid_step;
  if (invalid_step_) progress_.stop_training = true;
  return std::move(reading.logs);
}

// With steps_per_epoch, an epoch goes on where the last one stopped, into the next pass if need be.
Logs FitLoop::train_epoch() {
  if (progress_.step == 0) {
    progress_.samples = 0;
    progress_.seconds = 0;
    if (!head_start_) objective().reset();
    notify(&Callback::on_epoch_begin);
    agree_on_stopping();
  }
  if (const auto started = std::exchange(head_start_, std::nullopt)) {
    progress_.step = started->steps;
    progress_.total_steps += started->steps;
    progress_.samples = started->rows;
  }
  const bool overlaps = overlaps_next_epoch();
  while (!progress_.stop_training && has_steps_left()) {
    const Stopwatch shuffling;
    if (training_.at_end()) training_.start_pass(ModelImpl::of(model_).passes++);
    progress_.seconds += shuffling.seconds();
    try {
      run_steps(training_, progress_, callbacks_, options_.steps_per_epoch, !overlaps);
    } catch (const Interrupted&) {
      // A checkpoint before an epoch's first step must not hold what on_epoch_begin did, which resuming does again.
      if (backup_ && training_.can_be_saved() && progress_.step > 0) backup_->save_if_due();
      throw;
    }
  }
  if (overlaps && !progress_.stop_training) return start_next_epoch_and_read_logs();
  training_.wait();
  return read_logs();
}

// A distant device would idle for a round trip while an epoch's logs come back. It need not, if nothing looks at the
// weights between the epochs.
bool FitLoop::overlaps_next_epoch() const {
  const auto only_watches = [](const CallbackRef& callback) {
    return dynamic_cast<const ProgressWatcher*>(&*callback) != nullptr;
  };
  return std::ranges::all_of(options_.callbacks, only_watches) && !validation_ &&
         progress_.epoch + 1 < options_.epochs && model_.placement().backend().round_trip_seconds() > 0;
}

Logs FitLoop::start_next_epoch_and_read_logs() {
  const Stopwatch stopwatch;
  const Tensor sums = objective().sums();
  objective().reset();
  if (training_.at_end()) training_.start_pass(ModelImpl::of(model_).passes++);
  head_start_ = training_.advance(options_.steps_per_epoch.value_or(INT64_MAX));
  Logs logs = read_logs(sums);
  progress_.seconds += stopwatch.seconds();
  return logs;
}

bool FitLoop::has_steps_left() {
  if (options_.steps_per_epoch) return progress_.step < *options_.steps_per_epoch;
  return progress_.step == 0 || !training_.at_end();
}

void FitLoop::report_invalid_loss() {
  bool handled = false;
  for (const CallbackRef& callback : callbacks_) handled |= callback->on_invalid_loss(progress_, *invalid_step_);
  if (handled) return;
  notify(&Callback::on_train_end);
  throw Error(
      fmt::format("the loss became NaN or infinite at step {} of epoch {}; try a lower learning rate, "
                  "gradient clipping, or inputs scaled to about 0..1",
                  *invalid_step_, progress_.epoch + 1));
}

}  // namespace kerata::train
