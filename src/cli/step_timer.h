#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "kerata/callback.h"

namespace kerata::cli {

// Times the steps of one epoch of `fit`, from the end of one to the end of a later one, so that everything counts.
// Each reading waits for the device, so after the warm-up it reads the clock about ten times, not at every step.
class StepTimer : public Callback {
 public:
  // At least one step must be warm-up, since the first includes compiling.
  StepTimer(std::int64_t warmup, std::int64_t steps) : warmup_(warmup), steps_(steps) {}

  void on_train_batch_end(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;

  double median_step_seconds() const;
  // From the start of the process to the end of the first step.
  double first_step_seconds() const { return first_step_seconds_; }

 private:
  void end_lap(const Progress& progress);

  std::int64_t warmup_;
  std::int64_t steps_;
  std::int64_t lap_first_step_ = 0;
  std::chrono::steady_clock::time_point lap_start_;
  std::vector<double> step_seconds_;  // The mean of each lap.
  double first_step_seconds_ = 0;
};

// The most memory that this process has had resident.
std::int64_t peak_memory_bytes();

}  // namespace kerata::cli
