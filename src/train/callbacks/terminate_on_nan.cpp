#include "core/format.h"
#include "kerata/callbacks.h"

namespace kerata {

bool TerminateOnNaN::on_invalid_loss(Progress& progress, std::int64_t step) {
  warn("the loss became NaN or infinite at step {} of epoch {}, so training ends", step, progress.epoch + 1);
  return true;
}

}  // namespace kerata
