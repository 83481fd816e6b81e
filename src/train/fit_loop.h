#pragma once

#include "kerata/model.h"
#include "train/backup/backup.h"
#include "train/epoch.h"
#include "train/input_scale.h"
#include "train/progress_bar.h"
#include "train/validation.h"

namespace kerata::train {

// One run of `fit`: its epochs, and the events that the callbacks get.
class FitLoop {
 public:
  FitLoop(Model& model, const Dataset& batches, const FitOptions& options, std::int64_t first_validation_row = 0);

  const Objective& objective() const { return training_.objective(); }
  History run();

 private:
  History run_epochs();
  void check_monitors() const;
  void open_backup();
  void agree_on_stopping();
  void confer();
  void run_epoch();
  void notify(void (Callback::*event)(Progress&));
  Logs read_logs();
  Logs read_logs(const Tensor& sums);
  Logs train_epoch();
  bool overlaps_next_epoch() const;
  Logs start_next_epoch_and_read_logs();
  bool has_steps_left();
  void report_invalid_loss();

  Model& model_;
  tensor::Ranks ranks_;
  const FitOptions& options_;
  std::optional<ProgressBar> bar_;
  Callbacks callbacks_;
  Runner training_;
  std::optional<NewInputScales> scales_;
  std::optional<Validation> validation_;
  Progress progress_;
  History history_;
  std::int64_t last_epoch_steps_ = 0;
  std::optional<std::int64_t> invalid_step_;
  std::optional<Runner::Advance> head_start_;  // The next epoch's first steps, if they are under way.
  std::optional<Backup> backup_;
};

}  // namespace kerata::train
