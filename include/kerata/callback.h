#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

#include "kerata/array.h"
#include "kerata/config.h"
#include "kerata/logs.h"

namespace kerata {

class Model;

/// Where a run of `fit` or `evaluate` stands.
struct Progress {
  Model& model;
  std::int64_t epoch = 0;  ///< From 0.
  std::int64_t epochs = 1;
  std::int64_t step = 0;                ///< Steps done in this epoch.
  std::optional<std::int64_t> steps{};  ///< Steps in an epoch, if that is known.
  std::int64_t total_steps = 0;         ///< Steps done in this run.
  std::int64_t samples = 0;             ///< Rows seen in this epoch.
  double seconds = 0;                   ///< Spent on this epoch's steps.
  /// The running loss and metrics. This waits for the device, so call it only to show them.
  std::function<Logs()> logs{};
  /// Set this to end the run, after the current epoch's validation and callbacks.
  bool stop_training = false;
};

/// What a callback keeps in a checkpoint.
struct CallbackState {
  Config values{};
  Arrays arrays{};
};

/// Derive from this to watch or steer `fit`.
class Callback {
 public:
  Callback() = default;
  Callback(const Callback&) = default;
  Callback(Callback&&) = default;
  Callback& operator=(const Callback&) = default;
  Callback& operator=(Callback&&) = default;
  virtual ~Callback() = default;

  /// Once for each `fit`, before the first epoch.
  virtual void on_train_begin(Progress& /*progress*/) {}
  virtual void on_epoch_begin(Progress& /*progress*/) {}
  /// Runs after the epoch's validation, so `logs` has the "val_" entries too.
  /// What a callback adds to `logs` is seen by later ones, and by the history.
  virtual void on_epoch_end(Progress& /*progress*/, Logs& /*logs*/) {}
  virtual void on_train_end(Progress& /*progress*/) {}
  /// Around each epoch's validation. A run that was stopped within one begins it again.
  virtual void on_test_begin(Progress& /*progress*/) {}
  virtual void on_test_end(Progress& /*progress*/) {}

  /// Runs whenever `total_steps` is a multiple of `batch_interval()`. Many steps go to the device in one call, and an
  /// interval of 1 prevents that, so the default turns itself off.
  virtual void on_train_batch_end(Progress& /*progress*/) { set_batch_interval(0); }
  /// Runs several times a second, between calls to the device, at no steps in particular.
  virtual void on_progress(Progress& /*progress*/) {}
  /// Runs before a step is compiled.
  virtual void on_compile_begin(Progress& /*progress*/) {}
  /// The loss was NaN or infinite at `step` of this epoch, counted from 1. If a callback returns true, the run ends
  /// quietly; if none does, `fit` throws.
  virtual bool on_invalid_loss(Progress& /*progress*/, std::int64_t /*step*/) { return false; }

  /// For `BackupAndRestore`. A resumed run calls `on_train_begin`, then `restore_state` with what `save_state` gave,
  /// unless that was empty, and then only the events that had not yet come: no `on_epoch_begin` within an epoch.
  virtual CallbackState save_state() const { return {}; }
  virtual void restore_state(const CallbackState& /*state*/) {}

  /// The steps between calls of `on_train_batch_end`.
  std::int64_t batch_interval() const { return batch_interval_; }

 protected:
  /// 0 is never.
  void set_batch_interval(std::int64_t steps) { batch_interval_ = steps; }

 private:
  std::int64_t batch_interval_ = 1;
};

/// A callback in `fit`'s list. It owns a temporary, and refers to a named callback, which can be read afterwards.
class CallbackRef {
 public:
  template <std::derived_from<Callback> Derived>
  CallbackRef(Derived& callback) : callback_(std::shared_ptr<void>(), &callback) {}
  template <std::derived_from<Callback> Derived>
    requires(!std::is_reference_v<Derived>)
  CallbackRef(Derived&& callback) : callback_(std::make_shared<Derived>(std::forward<Derived>(callback))) {}

  Callback& operator*() const { return *callback_; }
  Callback* operator->() const { return callback_.get(); }

 private:
  std::shared_ptr<Callback> callback_;
};

}  // namespace kerata
