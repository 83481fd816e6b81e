#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "kerata/callback.h"
#include "kerata/config.h"
#include "kerata/device.h"
#include "kerata/error.h"
#include "kerata/interrupt.h"

namespace kerata {

namespace train {
class Backup;
class CheckpointStore;
}  // namespace train

/// Thrown by `fit` when the run is done, and the last checkpoint that it was to leave cannot be written. The model is
/// trained all the same, and may be saved elsewhere.
class CheckpointNotSaved : public Error {
 public:
  using Error::Error;
};

struct BackupAndRestoreOptions {
  /// Also saves every so many steps.
  std::optional<std::int64_t> save_freq{};
  /// Saves when this long has passed since the last save.
  double save_seconds = 300;
  /// A run that ends leaves a checkpoint from which `fit` returns at once. With this, that is removed once the model
  /// has been saved, or the program has dropped the model with no error, or has begun another run in the folder.
  bool delete_checkpoint = true;
  /// Whether SIGTERM and SIGINT, while `fit` runs, make it save and throw `Interrupted`. So do SIGHUP and SIGPIPE,
  /// where they would end the program. A `while_loop` that is still running 2 s later, or 20 s with several
  /// ranks, is interrupted.
  bool handle_signals = true;
  /// Whatever else a checkpoint must share with this run, such as `Config::Object{{"seed", 7}}`.
  Config settings{};
  /// Lets a checkpoint of Kerata 0.1, which read photos as they are stored, go on with images of other pixels. Their
  /// number, size and labels must still be the same. Later checkpoints compare the pixels whatever this says.
  bool accept_turned_images = false;
};

/// What a checkpoint says of how its run was started.
struct SavedRun {
  Config settings{};
  /// If the first input was 8-bit data, what it had been divided by.
  std::optional<double> byte_divisor{};
  /// Whether it has validation data.
  bool validates = false;
  /// The version of the format of its first checkpoint: 1 if Kerata 0.1 began it.
  std::int64_t first_version = 0;
};

/// Saves all of a run in a folder, and makes `fit` go on from the latest checkpoint there, as if it had never stopped.
/// Its place among the callbacks does not matter.
class BackupAndRestore : public Callback {
 public:
  explicit BackupAndRestore(std::filesystem::path backup_dir, BackupAndRestoreOptions options = {});

  /// The run that `fit` would go on with, if there is one. It changes nothing. Every rank of `placement` calls it.
  std::optional<SavedRun> saved_run(const Placement& placement) const;

 private:
  friend class train::Backup;

  std::unique_ptr<train::CheckpointStore> open_store() const;

  std::filesystem::path backup_dir_;
  BackupAndRestoreOptions options_;
};

}  // namespace kerata
