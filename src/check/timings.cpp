#include "check/arrays.h"
#include "check/comparisons.h"
#include "core/stopwatch.h"
#include "kerata/reference_models.h"

namespace kerata::check {

CheckReport::Timing time_reference_model(const std::string& name, const Placement& placement) {
  constexpr double kEnoughSeconds = 1;
  const DeviceScope scope(placement);
  ReferenceModel reference = reference_model(name);
  Model& model = reference.model;
  const std::int64_t rows = reference.batch_size;
  const Shape outputs = model.outputs()[0].shape().with(0, rows);
  const bool takes_labels = model.compile_options()->loss[0].impl().targets() == Targets::ClassNumbers;
  const Array y =
      takes_labels ? random_labels({rows}, 2, static_cast<int>(outputs[-1])) : random_array(outputs, 2, 0, 0.2);
  const Dataset batches =
      Dataset::from_arrays(random_array(model.inputs()[0].shape().with(0, rows), 1, 0, 1), y).repeat().batch(rows);
  const auto seconds_for = [&](std::int64_t steps) {
    const Stopwatch stopwatch;
    model.fit(batches, {.verbose = 0, .steps_per_epoch = steps});
    return stopwatch.seconds();
  };
  seconds_for(1);
  for (std::int64_t steps = 1;; steps *= 4) {
    const double seconds = seconds_for(steps);
    if (seconds >= kEnoughSeconds) return {name, seconds / static_cast<double>(steps), model.compilations().seconds};
  }
}

}  // namespace kerata::check
