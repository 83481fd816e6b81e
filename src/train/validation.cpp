#include "train/validation.h"
#include "train/callbacks/after_each_call.h"

namespace kerata::train {
namespace {

// Passes on only the notice that a step is being compiled.
class CompileNotice : public Callback {
 public:
  explicit CompileNotice(const Callbacks& callbacks) : callbacks_(callbacks) {}
  void on_compile_begin(Progress& progress) override {
    for (const CallbackRef& callback : callbacks_) callback->on_compile_begin(progress);
  }

 private:
  const Callbacks& callbacks_;
};

Dataset validation_batches(const FitOptions& options, const Dataset& training_batches) {
  const auto& [rows, needs_batching] = options.validation_data;
  if (!needs_batching) return rows.value();
  return in_batches(rows.value(),
                    options.validation_batch_size ? options.validation_batch_size : training_batches.batch_size());
}

// A signal does not wait for a validation: the run is saved as it was before, and validates when it is resumed.
AfterEachCall stopper(const Model& model, Backup& backup) {
  Variables moved = model.states();
  moved.push_back(model.random_state()[1]);
  return AfterEachCall([&backup, moved, before = Tensors(moved.begin(), moved.end())] {
    if (!backup.must_stop()) return;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i].assign(before[i]);
    backup.stop();
  });
}

}  // namespace

Validation::Validation(Model& model, const FitOptions& options, const Dataset& training_batches, std::int64_t first_row)
    : model_(model),
      steps_(options.validation_steps),
      runner_(model, Mode::Evaluate, validation_batches(options, training_batches)) {
  runner_.number_rows_from(first_row);
  runner_.start_pass(0);
}

void Validation::add_logs(Logs& logs, const Runner& training, Progress& run, const Callbacks& callbacks,
                          Backup* backup) {
  runner_.take_seed_from(training);
  for (const CallbackRef& callback : callbacks) callback->on_test_begin(run);
  Progress progress{.model = model_};
  Callbacks watchers{CompileNotice(callbacks)};
  if (backup != nullptr) watchers.emplace_back(stopper(model_, *backup));
  try {
    for (const auto& [name, value] : evaluate_pass(runner_, progress, watchers, steps_)) logs.set("val_" + name, value);
  } catch (const Interrupted&) {
    if (backup != nullptr && runner_.can_be_saved()) watchers.back()->on_progress(progress);
    throw;
  }
  for (const CallbackRef& callback : callbacks) callback->on_test_end(run);
}

}  // namespace kerata::train
