#include "train/epoch.h"

#include <algorithm>
#include <limits>

#include "core/format.h"
#include "core/stopwatch.h"

namespace kerata::train {
namespace {

std::int64_t steps_until_next_stop(const Progress& progress, const Callbacks& callbacks,
                                   std::optional<std::int64_t> last_step) {
  std::int64_t steps = last_step ? *last_step - progress.step : std::numeric_limits<std::int64_t>::max();
  for (const CallbackRef& callback : callbacks) {
    const std::int64_t interval = callback->batch_interval();
    if (interval > 0) steps = std::min(steps, interval - progress.total_steps % interval);
  }
  return steps;
}

}  // namespace

void run_steps(Runner& runner, Progress& progress, const Callbacks& callbacks, std::optional<std::int64_t> last_step,
               bool wait) {
  const Stopwatch stopwatch;
  double offset = progress.seconds;  // Less the time spent compiling.
  while (progress.step != last_step && !progress.stop_training && !runner.at_end()) {
    if (runner.needs_compiling()) {
      const Stopwatch compiling;
      for (const CallbackRef& callback : callbacks) callback->on_compile_begin(progress);
      runner.compile();
      offset -= compiling.seconds();
    }
    const Runner::Advance advanced = runner.advance(steps_until_next_stop(progress, callbacks, last_step));
    progress.step += advanced.steps;
    progress.total_steps += advanced.steps;
    progress.samples += advanced.rows;
    progress.seconds = offset + stopwatch.seconds();
    for (const CallbackRef& callback : callbacks) {
      const std::int64_t interval = callback->batch_interval();
      if (interval > 0 && progress.total_steps % interval == 0) callback->on_train_batch_end(progress);
      callback->on_progress(progress);
    }
  }
  if (wait) runner.wait();
  progress.seconds = offset + stopwatch.seconds();
}

Logs evaluate_pass(Runner& runner, Progress& progress, const Callbacks& callbacks, std::optional<std::int64_t> steps) {
  progress.logs = [&] { return runner.objective().read().logs; };
  runner.start_pass(0);
  runner.freeze_weights(steps);
  runner.objective().reset();
  run_steps(runner, progress, callbacks, steps);
  return progress.logs();
}

void expect_positive(std::string_view name, std::optional<std::int64_t> value) {
  if (value && *value < 1) reject("{} must be at least 1, found {}", name, *value);
}

Dataset in_batches(const Dataset& rows, std::optional<std::int64_t> batch_size) {
  expect_positive("batch_size", batch_size);
  return rows.batch(batch_size.value_or(32));
}

}  // namespace kerata::train
