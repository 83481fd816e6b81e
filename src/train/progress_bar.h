#pragma once

#include <functional>
#include <string>

#include "core/stopwatch.h"
#include "kerata/callback.h"

namespace kerata::train {

// What `verbose` prints: a bar that is redrawn in a terminal, and otherwise one plain line an epoch.
class ProgressBar : public Callback {
 public:
  struct Screen {
    std::function<void(const std::string&)> write;
    int columns = 0;            // 0 where lines cannot be redrawn.
    double seconds_a_line = 0;  // There, how often to add a line within an epoch. 0 is never.

    static Screen standard_error(int verbose);
  };

  // `names_epochs` is false for `evaluate`.
  ProgressBar(Screen screen, bool names_epochs) : screen_(std::move(screen)), names_epochs_(names_epochs) {}

  void on_epoch_begin(Progress& progress) override;
  void on_compile_begin(Progress& progress) override;
  void on_progress(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;
  void on_train_end(Progress& progress) override;

 private:
  void add_line(const Progress& progress);

  Screen screen_;
  bool names_epochs_;
  Stopwatch since_line_, since_read_;
  std::optional<Logs> shown_;
  std::optional<Stopwatch> since_drawn_;  // Set while the cursor is on a line that will be redrawn.
};

}  // namespace kerata::train
