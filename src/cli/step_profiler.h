#pragma once

#include <cstdint>
#include <optional>

#include "kerata/callback.h"
#include "kerata/config.h"
#include "kerata/profile.h"

namespace kerata::cli {

// Times the kernels of the steps of one epoch that come after the warm-up.
class StepProfiler : public Callback {
 public:
  explicit StepProfiler(std::int64_t warmup) : warmup_(warmup) { set_batch_interval(warmup); }

  void on_train_batch_end(Progress& progress) override;
  void on_epoch_end(Progress& progress, Logs& logs) override;

  // Each kernel's figures for one step, beside the machine's ceilings, which this measures.
  Config report() const;

 private:
  std::int64_t warmup_;
  std::int64_t steps_ = 0;
  std::optional<KernelProfile> profile_;
  std::vector<KernelTime> kernels_;
};

void print_profile(const Config& report);

}  // namespace kerata::cli
