#pragma once

#include <future>
#include <memory>
#include <optional>

#include "core/stopwatch.h"
#include "kerata/backup.h"
#include "tensor/ranks.h"
#include "train/backup/run_state.h"
#include "train/backup/stop_signals.h"

namespace kerata::train {

// What BackupAndRestore does for one run of `fit`: it decides when to save, and writes in the background.
// Of several ranks only the first has the folder, but all make the same calls, and get the same answers.
class Backup {
 public:
  // Takes the folder and reads its latest checkpoint, which it refuses unless it has this `identity`.
  Backup(const BackupAndRestore& callback, const RunState& run, Config identity);

  // Puts the run where that checkpoint was, if there is one.
  void restore();

  // For between two calls to the device, and between two epochs. Throws `Interrupted` after a signal.
  void save_if_due();
  bool must_stop() const;
  [[noreturn]] void stop();
  // For when no epoch is left. Saves the last checkpoint.
  void finish();
  // For when the callbacks are done too. Throws `CheckpointNotSaved`.
  void close();

  std::int64_t step_interval() const { return options_.save_freq.value_or(0); }

 private:
  void watch_signals();
  void read_latest(const BackupAndRestore& callback);
  void share_latest();
  bool is_sharded() const;
  // Rank 0's decision, which the others need only if they hold shards.
  bool agreed(bool saves) const;
  void start_saving();
  // Waits for the save in progress, and gives its error.
  std::optional<std::string> await_saving();
  void warn_if_saving_failed();
  bool loss_is_finite() const;

  std::filesystem::path folder_;
  BackupAndRestoreOptions options_;
  RunState run_;
  tensor::Ranks ranks_;
  Config identity_;
  std::int64_t first_version_ = kCheckpointVersion;
  std::optional<StopSignals> signals_;
  std::optional<InterruptScope> overdue_loops_;
  std::unique_ptr<CheckpointStore> store_;
  std::optional<CheckpointStore::Found> found_;
  std::optional<Moment> saved_;  // Or being saved.
  std::optional<std::string> last_save_error_;
  Stopwatch since_saved_;
  std::future<void> saving_;  // Last, since its destructor waits for a thread that uses the store.
};

}  // namespace kerata::train
