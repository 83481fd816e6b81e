#include "train/runner.h"

#include <algorithm>
#include <utility>

#include "core/format.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "data/rows.h"
#include "kerata/interrupt.h"
#include "train/data_check.h"
#include "train/identity.h"
#include "train/input_scale.h"
#include "train/model_impl.h"

namespace kerata::train {
namespace {

// Every rank takes the data in the order of rank 0's seed.
std::uint64_t shared_seed(const Model& model, const tensor::Ranks& ranks) {
  ranks.synchronize(model.random_state());
  return static_cast<std::uint64_t>(model.random_state()[0].to_array().item());
}

}  // namespace

Runner::Runner(const Model& model, Mode mode, Dataset batches, std::map<std::int64_t, double> class_weight)
    : model_(model),
      ranks_(model.placement()),
      mode_(mode),
      class_weight_(std::move(class_weight)),
      seed_(shared_seed(model, ranks_)),
      feed_(std::move(batches), model.placement(), mode == Mode::Predict, input_divisors(model)) {
  // What a user's step has captured, such as another model's frozen layers, may have changed since the last run.
  ModelImpl::of(model).steps.remove_if([](const auto& step) { return step->is_own(); });
}

Feed::Check Runner::checker() const {
  return [this](const Batch& batch, std::int64_t first_row) {
    check_rows(model_, objective().target_rules(), batch, first_row_ + first_row, feeds_model());
  };
}

void Runner::start_pass(std::int64_t pass) {
  feed_.start_pass(seed_, pass);
  if (at_end()) reject("the Dataset is empty");
  choose_step();
  feed_.check_ahead(checker());
  if (ranks_.are_several() && !std::exchange(has_met_ranks_, true)) meet_other_ranks();
}

// Comes after the first trace, which builds the model.
void Runner::meet_other_ranks() {
  expect_same_on_all_ranks(ranks_,
                           Config::Object{{"model", identity_of(model_)}, {"data", quick_identity_of(batches())}});
  const Weights weights = model_.weights();
  ranks_.synchronize({weights.begin(), weights.end()});
  if (mode_ == Mode::Train) ranks_.synchronize(training_state());
}

Variables Runner::training_state() const {
  return step_->is_own() ? step_->own_variables() : model_.optimizer().variables(model_.trainable_weights());
}

std::string_view Runner::activity() const {
  if (mode_ == Mode::Predict) return "predicting";
  return mode_ == Mode::Train ? "training" : "evaluating";
}

// Batches of another shape, such as longer sequences, may need another step, which takes over the running sums.
void Runner::choose_step() {
  const Layout layout = feed_.next_layout().value();
  if (step_ && step_->layout() == layout && step_->serves(feed_.next_rows())) return;
  const std::shared_ptr<Step> next = Step::of(model_, mode_, layout, feed_.next_rows(), class_weight_);
  if (step_ && mode_ != Mode::Predict) {
    step_->wait();
    next->objective().sums().assign(objective().sums());
  }
  step_ = next;
  frozen_.reset();
}

void Runner::freeze_weights(std::optional<std::int64_t> most_steps) {
  frozen_.reset();
  const std::optional<std::int64_t> length = batches().cardinality();
  if (!length && !most_steps) return;
  frozen_ = step_->frozen_program(model_, std::min(length.value_or(INT64_MAX), most_steps.value_or(INT64_MAX)));
}

bool Runner::needs_compiling() {
  choose_step();
  return !frozen_ && !step_->is_compiled();
}

void Runner::compile() {
  choose_step();
  if (!frozen_) step_->compile(model_);
}

// A mapped file that has shrunk reads as zeros, and no callback may see a step that took those.
void Runner::expect_source_unchanged() const {
  if (const Batch* source = batches().source()) data::expect_files_unchanged(*source);
}

void Runner::wait() {
  if (frozen_) frozen_->wait();
  frozen_.reset();
  step_->wait();
  expect_source_unchanged();
}

Runner::Advance Runner::advance(std::int64_t most_steps) {
  constexpr double kSecondsACall = 0.1;
  compile();
  const Stopwatch stopwatch;
  const Dataset::Position before = feed_.position();
  // The ranks confer between calls, so their calls must end at the same steps, whatever their clocks say.
  const Window window = feed_.next(ranks_.least(activity(), std::min(most_steps, steps_a_call_)), checker(),
                                   [this](std::int64_t rows) { return step_->serves(rows); });
  if (!ranks_.all_equal(activity(), static_cast<std::int64_t>(hash_combine(window.steps, window.rows)))) {
    reject("the ranks disagree on the data: it ends sooner on one than on another");
  }
  Advance advanced{window.steps, window.rows, {}};
  try {
    advanced.outputs = step_->run(window, frozen_ ? &*frozen_ : nullptr);
  } catch (const Interrupted&) {
    interrupted_at_ = before;
    throw;
  }
  expect_source_unchanged();
  // On an asynchronous device this times the call before, so the count changes by small factors.
  const double seconds = stopwatch.seconds();
  if (seconds < kSecondsACall / 2 && window.steps == steps_a_call_) steps_a_call_ *= 2;
  if (seconds > kSecondsACall * 2) steps_a_call_ = (steps_a_call_ + 1) / 2;
  return advanced;
}

}  // namespace kerata::train
