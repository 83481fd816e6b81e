#include <cmath>

#include "core/format.h"
#include "train/data_check.h"
#include "train/epoch.h"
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

// One run of `fit`.
class FitLoop {
 public:
  FitLoop(Model& model, const Dataset& batches, const FitOptions& options, std::int64_t first_validation_row = 0)
      : model_(model),
        options_(options),
        callbacks_(options.callbacks),
        training_(model, Mode::Train, batches, options.class_weight),
        progress_{.model = model,
                  .epochs = options.epochs,
                  .steps = options.steps_per_epoch ? options.steps_per_epoch : batches.cardinality(),
                  .logs = [this] { return read_logs(); }} {
    check_options(batches);
    if (options.verbose > 0) {
      callbacks_.emplace_back(train::ProgressBar(train::ProgressBar::Screen::standard_error(options.verbose), true));
    }
    std::int64_t& passes = ModelImpl::of(model).passes;
    if (options.initial_epoch > 0) passes = options.initial_epoch;
    training_.start_pass(passes);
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
    History history;
    objective().reset();
    notify(&Callback::on_train_begin);
    for (std::int64_t epoch = options_.initial_epoch; epoch < options_.epochs && !progress_.stop_training; ++epoch) {
      progress_.epoch = epoch;
      Logs logs = train_epoch();
      if (invalid_step_) {
        report_invalid_loss();
      } else {
        validate(logs);
        for (const CallbackRef& callback : callbacks_) callback->on_epoch_end(progress_, logs);
      }
      history.epochs.push_back(std::move(logs));
      history.epoch_seconds.push_back(progress_.seconds);
    }
    notify(&Callback::on_train_end);
    return history;
  }

 private:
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
  Logs read_logs() {
    train::Objective::Reading reading = objective().read();
    invalid_step_ = reading.invalid_step;
    if (invalid_step_) progress_.stop_training = true;
    return std::move(reading.logs);
  }

  // With steps_per_epoch, an epoch goes on where the last one stopped, into the next pass if need be.
  Logs train_epoch() {
    progress_.step = progress_.samples = 0;
    progress_.seconds = 0;
    objective().reset();
    notify(&Callback::on_epoch_begin);
    do {
      const Stopwatch shuffling;
      if (training_.at_end()) training_.start_pass(ModelImpl::of(model_).passes++);
      progress_.seconds += shuffling.seconds();
      train::run_steps(training_, progress_, callbacks_, options_.steps_per_epoch);
    } while (progress_.step < options_.steps_per_epoch.value_or(0) && !progress_.stop_training);
    return read_logs();
  }

  void validate(Logs& logs) {
    if (!validation_) return;
    Progress progress{.model = model_};
    const train::Callbacks notice{CompileNotice(callbacks_)};
    for (const auto& [name, value] : train::evaluate_pass(*validation_, progress, notice, options_.validation_steps)) {
      logs.set("val_" + name, value);
    }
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
  const FitOptions& options_;
  train::Callbacks callbacks_;
  train::Runner training_;
  std::optional<train::Runner> validation_;
  Progress progress_;
  std::optional<std::int64_t> invalid_step_;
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
