#pragma once

#include "kerata/callback.h"

namespace kerata {

/// A callback that only follows `on_progress`. Unlike others, it lets `fit` start the next epoch on a distant device
/// before this one's logs are back.
class ProgressWatcher : public Callback {
 public:
  ProgressWatcher() { set_batch_interval(0); }

  void on_epoch_begin(Progress& /*progress*/) final {}
  void on_epoch_end(Progress& /*progress*/, Logs& /*logs*/) final {}
  void on_train_batch_end(Progress& /*progress*/) final {}
};

}  // namespace kerata
