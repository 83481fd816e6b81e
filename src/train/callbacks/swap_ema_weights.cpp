#include <utility>
#include "core/format.h"
#include "kerata/callbacks.h"
#include "kerata/model.h"

namespace kerata {

void SwapEMAWeights::on_train_begin(Progress& progress) {
  if (!progress.model.optimizer().uses_ema()) reject("SwapEMAWeights needs an optimizer with use_ema");
  set_aside_.clear();
}

void SwapEMAWeights::on_epoch_end(Progress& progress, Logs& /*logs*/) {
  if (options_.swap_on_epoch) swap_in(progress);
}

void SwapEMAWeights::swap_in(const Progress& progress) {
  if (!set_aside_.empty()) return;
  for (const Weight& weight : progress.model.weights()) set_aside_.push_back(weight.to_array());
  progress.model.optimizer().finalize_variable_values(progress.model.trainable_weights());
}

void SwapEMAWeights::swap_out(const Progress& progress) {
  if (!set_aside_.empty()) progress.model.set_weights(std::exchange(set_aside_, {}));
}

}  // namespace kerata
