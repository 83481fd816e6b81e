#pragma once

#include <functional>
#include <utility>
#include "kerata/callback.h"

namespace kerata::train {

// Runs `action` after each call to the device, and ends a call every `interval` steps.
class AfterEachCall : public Callback {
 public:
  explicit AfterEachCall(std::function<void()> action, std::int64_t interval = 0) : action_(std::move(action)) {
    set_batch_interval(interval);
  }
  void on_train_batch_end(Progress& /*progress*/) override {}
  void on_progress(Progress& /*progress*/) override { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace kerata::train
