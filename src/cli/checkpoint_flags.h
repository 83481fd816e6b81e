#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "kerata/backup.h"

namespace kerata::cli {

// EX_TEMPFAIL: the same command goes on from where this one stopped.
inline constexpr int kInterruptedExitCode = 75;

// Where and when `train` saves its run.
struct CheckpointFlags {
  std::string folder;
  std::optional<std::int64_t> steps;
  double seconds = BackupAndRestoreOptions().save_seconds;

  void declare(CLI::App& parser);
  // Outside `fit` there is nothing to save, so from now on SIGTERM and SIGINT end the program there at once.
  static void exit_on_signals();
  // The run that is in the folder, if one is named.
  std::optional<SavedRun> saved_run(const Placement& placement) const;
  // `settings` are those that make this run what it is, and that `fit` cannot see.
  BackupAndRestore callback(const Config& settings, bool has_turned_images) const;
};

}  // namespace kerata::cli
