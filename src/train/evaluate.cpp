#include "core/format.h"
#include "train/epoch.h"
#include "train/progress_bar.h"

namespace kerata {

Logs Model::evaluate(const Arrays& x, const Arrays& y, const EvaluateOptions& options) {
  return evaluate(Dataset::from_arrays(x, y, options.sample_weight),
                  {.batch_size = options.batch_size, .verbose = options.verbose, .steps = options.steps});
}

Logs Model::evaluate(const Dataset& data, const EvaluateOptions& options) {
  train::expect_positive("steps", options.steps);
  if (options.sample_weight.defined()) reject("sample_weight is for arrays; a Dataset brings its own weights");
  if (data.is_endless() && !options.steps) reject("the Dataset repeats without end, so give steps");
  const Dataset batches = data.batch_size() && !options.batch_size ? data : train::in_batches(data, options.batch_size);

  train::Callbacks callbacks;
  if (options.verbose > 0 && placement().rank() == 0) {
    callbacks.emplace_back(train::ProgressBar(train::ProgressBar::Screen::standard_error(options.verbose), false));
  }
  train::Runner runner(*this, train::Mode::Evaluate, batches);
  Progress progress{.model = *this, .steps = options.steps ? options.steps : batches.cardinality()};
  Logs logs = train::evaluate_pass(runner, progress, callbacks, options.steps);
  for (const CallbackRef& callback : callbacks) callback->on_epoch_end(progress, logs);
  return logs;
}

}  // namespace kerata
