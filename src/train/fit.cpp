#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.h"
#include "kerata/progress_watcher.h"
#include "train/backup/backup.h"
#include "train/callbacks/expect_logs.h"
#include "train/data_check.h"
#include "train/epoch.h"
#include "train/identity.h"
#include "train/input_scale.h"
#include "train/model_impl.h"
#include "train/progress_bar.h"

namespace kerata {
namespace {

using train::Mode;

// Passes on only the notice that a step is being compiled.
class CompileNotice : public Callback {
 public:
  explicit CompileNotice(const train::Callbacks& callbacks) : callbacks_(callbacks) {}
  void on_compile_begin(Progress& progress) override {
    for (const CallbackRef& callback : callbacks_) callback->on_compile_begin(progress);
  }

 private:
  const train::Callbacks& callbacks_;
};

// Runs `action` after each call to the device, and ends a call every `interval` steps.
class AfterEachCall : public Callback {
 public:
  explicit AfterEachCall(std::function<void()> action, std::int64_t interval = 0) : action_(std::move(action)) {
    set_batch_interval(interval);
  }
  void on_train_batch_end(Progress& /*progress*/) override {}
  void on_progress(Progress& /*progress*/) override { action_(); }

 private:
  std::function<void()> action_;
};

// One run of `fit`.
class FitLoop {
 public:
  FitLoop(Model& model, const Dataset& batches, const FitOptions& options, std::int64_t first_validation_row = 0)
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
    check_options(batches);
    if (options.verbose > 0 && ranks_.is_first()) {
      callbacks_.emplace_back(bar_.emplace(train::ProgressBar::Screen::standard_error(options.verbose), true));
    }
    std::int64_t& passes = ModelImpl::of(model).passes;
    if (options.initial_epoch > 0) passes = options.initial_epoch;
    if (ranks_.are_several()) train::expect_same_on_all_ranks(ranks_, schedule(passes));
    training_.start_pass(passes);
    scales_.emplace(model, training_.layout(), batches);
    if (const auto& [rows, needs_batching] = options.validation_data; rows) {
      const auto batch_size = options.validation_batch_size ? options.validation_batch_size : batches.batch_size();
      with_context("the validation data", [&] {
        validation_.emplace(model, Mode::Evaluate, needs_batching ? train::in_batches(*rows, batch_size) : *rows);
        validation_->number_rows_from(first_validation_row);
        validation_->start_pass(0);
      });
    }
    ++passes;
  }

  const train::Objective& objective() const { return training_.objective(); }

  History run() {
    try {
      return run_epochs();
    } catch (...) {
      if (bar_) bar_->on_train_end(progress_);  // Ends its line, for the message that follows.
      throw;
    }
  }

 private:
  History run_epochs() {
    objective().reset();
    check_monitors();
    open_backup();
    // Last, so that what is saved includes all that the other callbacks do at that step.
    callbacks_.emplace_back(AfterEachCall([this] { confer(); }, backup_ ? backup_->step_interval() : 0));
    notify(&Callback::on_train_begin);
    if (backup_) backup_->restore();
    scales_->keep();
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
    if (!history_.epochs.empty()) --progress_.epoch;  // As in Keras, the end of the run belongs to its last epoch.
    progress_.step = last_epoch_steps_;
    notify(&Callback::on_train_end);
    if (backup_) backup_->close();
    return history_;
  }

  void check_monitors() const {
    if (options_.callbacks.empty()) return;
    train::expect_logs(options_.callbacks, progress_, objective().read().logs,
                       validation_ ? validation_->objective().read().logs : Logs());
  }

  // Comes before any callback writes a file, so that a run that is refused changes nothing.
  void open_backup() {
    for (const CallbackRef& callback : options_.callbacks) {
      const auto* wanted = dynamic_cast<const BackupAndRestore*>(&*callback);
      if (wanted == nullptr) continue;
      if (backup_) reject("a run takes one BackupAndRestore, but more were given");
      backup_.emplace(*wanted, train::RunState{progress_, history_, training_, callbacks_}, identity());
    }
  }

  // One rank alone may have a reason to stop: only the first shows the logs, and so notices a NaN early.
  void agree_on_stopping() { progress_.stop_training = ranks_.any("asking whether to stop", progress_.stop_training); }

  void confer() {
    agree_on_stopping();
    if (!backup_) return;
    backup_->save_if_due();
    agree_on_stopping();  // It may have read the logs.
  }

  Config class_weight() const {
    Config::Object weights;
    for (const auto& [label, weight] : options_.class_weight) weights.emplace_back(std::to_string(label), weight);
    return weights;
  }

  // What the ranks must share besides the model and the data, which the runners compare.
  Config schedule(std::int64_t pass) const {
    return Config::Object{{"epochs", options_.epochs},
                          {"initial_epoch", options_.initial_epoch},
                          {"earlier passes over the data", pass},
                          {"steps_per_epoch", to_config(options_.steps_per_epoch)},
                          {"validation", options_.validation_data.dataset.has_value()},
                          {"class_weight", class_weight()}};
  }

  // The data's own divisors are a part of its identity. This is null unless the model's are applied to it.
  Config scale_applied_here() const {
    const std::vector<float> divisors = train::input_divisors(model_);
    if (std::ranges::all_of(divisors, [](float divisor) { return divisor == 1; })) return {};
    const Arrays x = training_.batches().iterate(0, 0).next().value().x;
    Config applied;
    for (std::size_t i = 0; i < divisors.size(); ++i) {
      if (!is_float(x[i].dtype()) && divisors[i] != 1) applied.set(std::to_string(i), to_config(divisors[i]));
    }
    return applied;
  }

  // What a checkpoint must share with this run.
  Config identity() const {
    return Config::Object{{"model", train::identity_of(model_)},
                          {"data", train::identity_of(training_.batches())},
                          {"validation_data", validation_ ? train::identity_of(validation_->batches()) : Config()},
                          {"input_scale", scale_applied_here()},
                          {"class_weight", class_weight()},
                          {"steps_per_epoch", to_config(options_.steps_per_epoch)},
                          {"validation_steps", to_config(options_.validation_steps)}};
  }

  void run_epoch() {
    Logs logs = train_epoch();
    if (invalid_step_) {
      report_invalid_loss();
    } else {
      validate(logs);
      for (const CallbackRef& callback : callbacks_) callback->on_epoch_end(progress_, logs);
    }
    history_.epochs.push_back(std::move(logs));
    history_.epoch_seconds.push_back(progress_.seconds);
  }

  void check_options(const Dataset& batches) const {
    if (options_.epochs < 0 || options_.initial_epoch < 0) reject("epochs and initial_epoch must not be negative");
    train::expect_positive("steps_per_epoch", options_.steps_per_epoch);
    train::expect_positive("validation_steps", options_.validation_steps);
    if (batches.is_endless() && !options_.steps_per_epoch)
      reject("the Dataset repeats without end, so give steps_per_epoch");
    const std::optional<Dataset>& validation = options_.validation_data.dataset;
    if (validation && validation->is_endless() && !options_.validation_steps) {
      reject("the validation Dataset repeats without end, so give validation_steps");
    }
    for (const auto& [label, weight] : options_.class_weight) {
      if (!std::isfinite(weight)) reject("class_weight has {} for class {}", weight, label);
    }
  }

  void notify(void (Callback::*event)(Progress&)) {
    for (const CallbackRef& callback : callbacks_) (callback.operator->()->*event)(progress_);
  }

  // A loss that is not finite is noticed whenever the logs are read, and ends the epoch.
  Logs read_logs() { return read_logs(objective().sums()); }
  Logs read_logs(const Tensor& sums) {
    train::Objective::Reading reading = objective().read(sums);
    invalid_step_ = reading.invalid_step;
    if (invalid_step_) progress_.stop_training = true;
    return std::move(reading.logs);
  }

  // With steps_per_epoch, an epoch goes on where the last one stopped, into the next pass if need be.
  Logs train_epoch() {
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
        train::run_steps(training_, progress_, callbacks_, options_.steps_per_epoch, !overlaps);
      } catch (const Interrupted&) {
        // A checkpoint before an epoch's first step must not hold what on_epoch_begin did, which resuming does again.
        if (can_save_after(training_) && progress_.step > 0) backup_->save_if_due();
        throw;
      }
    }
    if (overlaps && !progress_.stop_training) return start_next_epoch_and_read_logs();
    training_.wait();
    return read_logs();
  }

  // A distant device would idle for a round trip while an epoch's logs come back. It need not, if nothing looks at the
  // weights between the epochs.
  bool overlaps_next_epoch() const {
    const auto only_watches = [](const CallbackRef& callback) {
      return dynamic_cast<const ProgressWatcher*>(&*callback) != nullptr;
    };
    return std::ranges::all_of(options_.callbacks, only_watches) && !validation_ &&
           progress_.epoch + 1 < options_.epochs && model_.placement().backend().round_trip_seconds() > 0;
  }

  Logs start_next_epoch_and_read_logs() {
    const Stopwatch stopwatch;
    const Tensor sums = objective().sums();
    objective().reset();
    if (training_.at_end()) training_.start_pass(ModelImpl::of(model_).passes++);
    head_start_ = training_.advance(options_.steps_per_epoch.value_or(INT64_MAX));
    Logs logs = read_logs(sums);
    progress_.seconds += stopwatch.seconds();
    return logs;
  }

  bool has_steps_left() {
    if (options_.steps_per_epoch) return progress_.step < *options_.steps_per_epoch;
    return progress_.step == 0 || !training_.at_end();
  }

  void validate(Logs& logs) {
    if (!validation_) return;
    validation_->take_seed_from(training_);
    Progress progress{.model = model_};
    train::Callbacks watchers{CompileNotice(callbacks_)};
    if (backup_) watchers.emplace_back(validation_stopper());
    try {
      for (const auto& [name, value] :
           train::evaluate_pass(*validation_, progress, watchers, options_.validation_steps)) {
        logs.set("val_" + name, value);
      }
    } catch (const Interrupted&) {
      if (can_save_after(*validation_)) watchers.back()->on_progress(progress);
      throw;
    }
  }

  // An interrupted call has changed nothing, but has left this rank out of step with any others.
  bool can_save_after(const train::Runner& runner) const {
    return backup_ && runner.was_interrupted() && !ranks_.are_several();
  }

  // A signal does not wait for a validation: the run is saved as it was before, and validates when it is resumed.
  AfterEachCall validation_stopper() {
    return AfterEachCall([this, random_step = model_.random_state()[1].value()] {
      if (!backup_->must_stop()) return;
      model_.random_state()[1].assign(random_step);
      backup_->stop();
    });
  }

  void report_invalid_loss() {
    bool handled = false;
    for (const CallbackRef& callback : callbacks_) handled |= callback->on_invalid_loss(progress_, *invalid_step_);
    if (handled) return;
    notify(&Callback::on_train_end);
    throw Error(
        fmt::format("the loss became NaN or infinite at step {} of epoch {}; try a lower learning rate, "
                    "gradient clipping, or inputs scaled to about 0..1",
                    *invalid_step_, progress_.epoch + 1));
  }

  Model& model_;
  tensor::Ranks ranks_;
  const FitOptions& options_;
  std::optional<train::ProgressBar> bar_;
  train::Callbacks callbacks_;
  train::Runner training_;
  std::optional<train::NewInputScales> scales_;
  std::optional<train::Runner> validation_;
  Progress progress_;
  History history_;
  std::int64_t last_epoch_steps_ = 0;
  std::optional<std::int64_t> invalid_step_;
  std::optional<train::Runner::Advance> head_start_;  // The next epoch's first steps, if they are under way.
  std::optional<train::Backup> backup_;
};

Batch rows_between(Batch batch, std::int64_t first, std::int64_t last) {
  for (Array& column : batch.x) column = column.slice(first, last);
  for (Array& column : batch.y) column = column.slice(first, last);
  if (batch.sample_weight.defined()) batch.sample_weight = batch.sample_weight.slice(first, last);
  return batch;
}

std::int64_t training_rows(std::int64_t rows, double validation_split) {
  if (!(validation_split >= 0 && validation_split < 1)) {
    reject("validation_split must be at least 0 and below 1, found {}", validation_split);
  }
  const auto kept = static_cast<std::int64_t>(std::floor(static_cast<double>(rows) * (1 - validation_split)));
  if (validation_split > 0 && (kept == 0 || kept == rows)) {
    reject("{} rows are too few for a validation_split of {}", rows, validation_split);
  }
  return kept;
}

}  // namespace

History Model::fit(const Arrays& x, const Arrays& y, const FitOptions& options) {
  const Batch all = *Dataset::from_arrays(x, y, options.sample_weight).source();
  // As in Keras, validation_data wins over validation_split.
  const std::int64_t kept = training_rows(all.rows(), options.validation_data.dataset ? 0 : options.validation_split);
  const Batch training = rows_between(all, 0, kept);
  const Batch held_out = rows_between(all, kept, all.rows());
  FitOptions split = options;
  if (kept < all.rows()) split.validation_data = {held_out.x, held_out.y, held_out.sample_weight};

  const Dataset rows = Dataset::from_arrays(training.x, training.y, training.sample_weight);
  FitLoop loop(*this, train::in_batches(options.shuffle ? rows.shuffle() : rows, options.batch_size), split,
               kept < all.rows() ? kept : 0);
  for (std::size_t i = 0; kept < all.rows() && i < y.size(); ++i) {
    train::warn_of_missing_classes(loop.objective().target_rules().at(i), training.y[i], held_out.y[i]);
  }
  return loop.run();
}

History Model::fit(const Dataset& batches, const FitOptions& options) {
  if (options.validation_split != 0 || options.sample_weight.defined()) {
    reject(
        "validation_split and sample_weight are for arrays; with a Dataset, use validation_data and its own weights");
  }
  if (!batches.batch_size()) return FitLoop(*this, train::in_batches(batches, options.batch_size), options).run();
  if (options.batch_size && options.batch_size != batches.batch_size()) {
    reject("batch_size is {}, but the Dataset has batches of {}", *options.batch_size, *batches.batch_size());
  }
  return FitLoop(*this, batches, options).run();
}

}  // namespace kerata
