#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "kerata/callback.h"
#include "kerata/config.h"
#include "kerata/error.h"

namespace kerata {

namespace train {
class Backup;
class CheckpointStore;
}  // namespace train

/// Thrown by `fit` when SIGTERM or SIGINT has stopped it and its checkpoint is on the disk.
class Interrupted : public Error {
 public:
  using Error::Error;
};

struct BackupAndRestoreOptions {
  /// Also saves every so many steps.
  std::optional<std::int64_t> save_freq{};
  /// Saves when this long has passed since the last save.
  double save_seconds = 300;
  /// Whether a run that ends removes its checkpoints. If not, it leaves one from which `fit` returns at once.
  bool delete_checkpoint = true;
  /// Whether SIGTERM and SIGINT, while `fit` runs, make it save and throw `Interrupted`.
  bool handle_signals = true;
  /// Whatever else a checkpoint must share with this run, such as `Config::Object{{"seed", 7}}`.
  Config settings{};
};

/// Saves all of a run in a folder, and makes `fit` go on from the latest checkpoint there, as if it had never stopped.
/// Its place among the callbacks does not matter.
class BackupAndRestore : public Callback {
 public:
  explicit BackupAndRestore(std::filesystem::path backup_dir, BackupAndRestoreOptions options = {});

 private:
  friend class train::Backup;

  std::unique_ptr<train::CheckpointStore> open_store() const;

  std::filesystem::path backup_dir_;
  BackupAndRestoreOptions options_;
};

}  // namespace kerata
