#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kerata/array.h"
#include "kerata/backup.h"
#include "kerata/callback.h"

/// Keras's callbacks. With `verbose` 1 they say what they do, through `log`.
namespace kerata {

/// Watches one entry of the logs, and remembers its best value.
class Monitor {
 public:
  /// `mode` is "min", "max", or "auto" to ask the metric. An improvement must exceed `min_delta`.
  Monitor(std::string name, std::string mode, double min_delta = 0);

  /// The entry, or nothing if nothing is logged yet. Throws an `InputError` if the logs have only others.
  std::optional<double> read(const Logs& logs) const;
  /// Throws what `read` and `improves` would for logs with these names.
  void check(const Model& model, const Logs& logs) const;
  /// Anything but NaN improves on nothing.
  bool improves(const Model& model, double value, std::optional<double> reference) const;
  /// Whether `value` improves on the best, which it then becomes.
  bool record(const Model& model, double value);

  std::optional<double> best() const { return best_; }
  void reset(std::optional<double> best = {}) { best_ = best; }
  /// The best value, for a `CallbackState`.
  Config save() const { return best_ ? Config(*best_) : Config(); }
  void restore(const Config& best) { best_ = best.is_null() ? std::nullopt : std::optional(best.as_number()); }

 private:
  std::string name_, mode_;
  double min_delta_;
  std::optional<double> best_;
};

struct EarlyStoppingOptions {
  std::string monitor = "val_loss";  ///< An entry of the logs.
  double min_delta = 0;              ///< An improvement must exceed this.
  std::int64_t patience = 0;
  int verbose = 0;
  std::string mode = "auto";  ///< "min", "max", or "auto" to ask the metric.
  /// An improvement renews the patience only if it beats this too.
  std::optional<double> baseline{};
  /// Whether the run ends with the best epoch's weights, even if it was not stopped.
  bool restore_best_weights = false;
  std::int64_t start_from_epoch = 0;  ///< Earlier epochs, counted from 0, are not watched.
};

/// Stops the run after `patience` epochs with no improvement.
class EarlyStopping : public Callback {
 public:
  explicit EarlyStopping(EarlyStoppingOptions options = {});

  void on_train_begin(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;
  void on_train_end(Progress& progress) override;
  CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

  /// Epochs count from 0. Empty if the epochs ran out.
  std::optional<std::int64_t> stopped_epoch() const { return stopped_epoch_; }
  /// The epoch of `best()`, from 0.
  std::int64_t best_epoch() const { return best_epoch_; }
  std::optional<double> best() const { return monitor_.best(); }
  const Monitor& monitor() const { return monitor_; }

 private:
  EarlyStoppingOptions options_;
  Monitor monitor_;
  std::int64_t waited_ = 0, best_epoch_ = 0;
  std::optional<std::int64_t> stopped_epoch_;
  Arrays best_weights_;
};

struct ReduceLROnPlateauOptions {
  std::string monitor = "val_loss";  ///< An entry of the logs.
  double factor = 0.1;
  std::int64_t patience = 10;
  int verbose = 0;
  std::string mode = "auto";  ///< "min", "max", or "auto" to ask the metric.
  double min_delta = 1e-4;    ///< An improvement must exceed this.
  std::int64_t cooldown = 0;  ///< Epochs after a reduction that do not use up patience.
  double min_lr = 0;          ///< No reduction goes below this.
};

/// Multiplies the learning rate by `factor` after `patience` epochs with no improvement. Logs "learning_rate".
class ReduceLROnPlateau : public Callback {
 public:
  explicit ReduceLROnPlateau(ReduceLROnPlateauOptions options = {});

  void on_train_begin(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;
  CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

  const Monitor& monitor() const { return monitor_; }

 private:
  ReduceLROnPlateauOptions options_;
  Monitor monitor_;
  std::int64_t waited_ = 0, cooldown_left_ = 0;
};

struct LearningRateSchedulerOptions {
  int verbose = 0;
};

/// Sets the learning rate before each epoch, counted from 0. Logs "learning_rate".
class LearningRateScheduler : public Callback {
 public:
  explicit LearningRateScheduler(std::function<double(std::int64_t epoch, double rate)> schedule,
                                 const LearningRateSchedulerOptions& options = {});
  explicit LearningRateScheduler(std::function<double(std::int64_t epoch)> schedule,
                                 const LearningRateSchedulerOptions& options = {});

  void on_epoch_begin(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;

 private:
  std::function<double(std::int64_t, double)> schedule_;
  LearningRateSchedulerOptions options_;
};

/// Makes a loss that is NaN or infinite end the run with a warning. Without it, `fit` throws.
class TerminateOnNaN : public Callback {
 public:
  bool on_invalid_loss(Progress& progress, std::int64_t step) override;
};

struct ModelCheckpointOptions {
  std::string monitor = "val_loss";  ///< The entry of the logs that `save_best_only` goes by.
  int verbose = 0;
  bool save_best_only = false;
  bool save_weights_only = false;
  std::string mode = "auto";  ///< "min", "max", or "auto" to ask the metric.
  /// Every so many steps, in place of after each epoch.
  std::optional<std::int64_t> save_freq{};
  /// With `save_best_only`, the value to beat at first.
  std::optional<double> initial_value_threshold{};
};

/// Saves the model as it trains, unless its weights are no longer finite.
class ModelCheckpoint : public Callback {
 public:
  /// `filepath` ends in ".keras", or in ".weights.h5" for `save_weights_only`. It may name the epoch and the batch,
  /// both from 1, and the logs: "model-{epoch:02d}-{val_loss:.2f}.keras".
  explicit ModelCheckpoint(std::filesystem::path filepath, ModelCheckpointOptions options = {});

  void on_train_batch_end(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;
  CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

  std::optional<double> best() const { return monitor_.best(); }
  /// Throws what saving would for logs with these names: for one that the monitor or the filepath needs.
  void check(const Progress& progress, const Logs& logs) const;

 private:
  void save(const Progress& progress, const Logs& logs);

  std::filesystem::path filepath_;
  ModelCheckpointOptions options_;
  Monitor monitor_;
};

struct CSVLoggerOptions {
  char separator = ',';
  /// Adds to the file, in the order of the columns that it has.
  bool append = false;
};

/// Writes a line for each epoch: its number from 0, and the logs in the order of their names.
class CSVLogger : public Callback {
 public:
  explicit CSVLogger(std::filesystem::path filename, const CSVLoggerOptions& options = {});

  void on_train_begin(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;
  CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

 private:
  std::filesystem::path filename_;
  CSVLoggerOptions options_;
  std::vector<std::string> header_;
  bool writes_ = true;    // Of several ranks, only the first does.
  std::string contents_;  // Of the whole file, so that a resumed run can put it back, even on another machine.
};

struct TensorBoardOptions {
  /// Also writes the running logs every so many steps.
  std::optional<std::int64_t> update_freq{};
};

/// Writes the logs and the learning rate as TensorBoard scalars, to the folders "train" and "validation" in `log_dir`.
class TensorBoard : public Callback {
 public:
  explicit TensorBoard(std::filesystem::path log_dir = "logs", const TensorBoardOptions& options = {});

  void on_train_begin(Progress& progress) override;
  void on_train_batch_end(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;

 private:
  std::filesystem::path log_dir_, train_events_, validation_events_;
};

struct SwapEMAWeightsOptions {
  /// Also while the callbacks after this one end an epoch, so that a `ModelCheckpoint` saves the averages.
  bool swap_on_epoch = false;
};

/// Validates with the moving averages of an optimizer that has `use_ema`, and trains on with the weights themselves.
class SwapEMAWeights : public Callback {
 public:
  explicit SwapEMAWeights(const SwapEMAWeightsOptions& options = {}) : options_(options) {}

  void on_train_begin(Progress& progress) override;
  void on_epoch_begin(Progress& progress) override { swap_out(progress); }
  void on_test_begin(Progress& progress) override { swap_in(progress); }
  void on_test_end(Progress& progress) override { swap_out(progress); }
  void on_epoch_end(Progress& progress, Logs& logs) override;
  CallbackState save_state() const override { return {.arrays = set_aside_}; }
  void restore_state(const CallbackState& state) override { set_aside_ = state.arrays; }

 private:
  void swap_in(const Progress& progress);
  void swap_out(const Progress& progress);

  SwapEMAWeightsOptions options_;
  Arrays set_aside_;  // The weights, while the averages have their place.
};

struct LambdaCallbackOptions {
  std::function<void(Progress&)> on_train_begin{};
  std::function<void(Progress&)> on_epoch_begin{};
  std::function<void(Progress&)> on_train_batch_end{};
  std::function<void(Progress&, Logs&)> on_epoch_end{};
  std::function<void(Progress&)> on_train_end{};
};

/// A callback made of lambdas.
class LambdaCallback : public Callback {
 public:
  explicit LambdaCallback(LambdaCallbackOptions hooks);

  void on_train_begin(Progress& progress) override;
  void on_epoch_begin(Progress& progress) override;
  void on_train_batch_end(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;
  void on_train_end(Progress& progress) override;

 private:
  LambdaCallbackOptions hooks_;
};

}  // namespace kerata
