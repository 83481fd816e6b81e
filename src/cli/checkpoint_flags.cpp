#include "cli/checkpoint_flags.h"

#include <csignal>
#include <cstdlib>

#include "cli/flags.h"
#include "cli/output.h"

namespace kerata::cli {

void CheckpointFlags::declare(CLI::App& parser) {
  CLI::Option* in_folder =
      add_file(parser, "--checkpoint-dir", folder, "Save the run here, and go on from what is here")->type_name("DIR");
  add_count(parser, "--checkpoint-every", steps, "Also save every so many steps")->type_name("STEPS")->needs(in_folder);
  parser.add_option("--checkpoint-seconds", seconds, "Save when this long has passed (default: 300)")
      ->type_name("S")
      ->needs(in_folder);
}

void CheckpointFlags::exit_on_signals() {
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { std::_Exit(kInterruptedExitCode); });
}

std::optional<SavedRun> CheckpointFlags::saved_run(const Placement& placement) const {
  return folder.empty() ? std::nullopt : BackupAndRestore(folder).saved_run(placement);
}

// The last checkpoint stays, since the machine may yet be lost before the outputs are fetched.
BackupAndRestore CheckpointFlags::callback(const Config& settings, bool has_turned_images) const {
  if (!(seconds > 0)) reject("--checkpoint-seconds must be above 0, but is {}", seconds);
  return BackupAndRestore(folder, {.save_freq = steps,
                                   .save_seconds = seconds,
                                   .delete_checkpoint = false,
                                   .settings = settings,
                                   .accept_turned_images = has_turned_images});
}

}  // namespace kerata::cli
