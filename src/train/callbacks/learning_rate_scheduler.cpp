#include "core/format.h"
#include "kerata/callbacks.h"
#include "kerata/model.h"

namespace kerata {

LearningRateScheduler::LearningRateScheduler(std::function<double(std::int64_t, double)> schedule,
                                             const LearningRateSchedulerOptions& options)
    : schedule_(std::move(schedule)), options_(options) {}

LearningRateScheduler::LearningRateScheduler(std::function<double(std::int64_t)> schedule,
                                             const LearningRateSchedulerOptions& options)
    : schedule_([schedule = std::move(schedule)](std::int64_t epoch, double /*rate*/) { return schedule(epoch); }),
      options_(options) {}

void LearningRateScheduler::on_epoch_begin(Progress& progress) {
  const Optimizer optimizer = progress.model.optimizer();
  const double rate = schedule_(progress.epoch, optimizer.learning_rate());
  with_context("LearningRateScheduler", [&] { optimizer.set_learning_rate(rate); });
  if (options_.verbose > 0) {
    log(LogLevel::Info, fmt::format("Epoch {}: setting the learning rate to {:g}", progress.epoch + 1, rate));
  }
}

void LearningRateScheduler::on_epoch_end(Progress& progress, Logs& logs) {
  logs.set("learning_rate", progress.model.optimizer().learning_rate());
}

}  // namespace kerata
