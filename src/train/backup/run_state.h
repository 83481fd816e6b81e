#pragma once

#include "train/backup/checkpoint.h"
#include "train/epoch.h"

namespace kerata::train {

// The parts of a run of `fit` that carry over from one step to the next.
struct RunState {
  Progress& progress;  // With a `step` of 0, its epoch has not begun.
  History& history;
  Runner& training;
  const Callbacks& callbacks;

  Moment moment() const { return {progress.total_steps, progress.epoch}; }
  // The weights, the optimizer's state and the random state. A checkpoint's arrays begin with their values.
  Variables variables() const;

  // On the CPU this copies nothing: an array is copied when the next step comes to write to it.
  Checkpoint capture() const;
  void restore(const Checkpoint& checkpoint) const;
};

}  // namespace kerata::train
