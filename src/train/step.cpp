#include "train/step.h"

#include <algorithm>

#include "core/format.h"
#include "core/stopwatch.h"
#include "kerata/ops.h"
#include "tensor/frozen/snapshot.h"
#include "train/model_impl.h"
#include "train/own_step.h"

namespace kerata::train {

namespace {

StepFunction own_step(const Model& model, Mode mode) {
  if (mode == Mode::Predict) return {};
  return mode == Mode::Train ? model.compile_options()->train_step : model.compile_options()->test_step;
}

bool fits_inputs(const Model& model, const Layout& layout) {
  if (model.inputs().size() != layout.inputs) return false;
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    const auto fits = [](std::int64_t size, std::int64_t wanted) { return wanted == kAnySize || size == wanted; };
    if (!std::ranges::equal(layout.tables[i].shape.slice(1), model.inputs()[i].shape().slice(1), fits)) return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<Step> Step::of(const Model& model, Mode mode, const Layout& layout, std::int64_t rows,
                               const std::map<std::int64_t, double>& class_weight) {
  // Each compiled step holds its scratch memory. This many cover the three modes and a few sequence lengths.
  constexpr std::size_t kMostSteps = 8;
  if (mode != Mode::Predict && !model.compile_options()) reject("call compile() before fit() or evaluate()");
  Shapes inputs;
  for (std::size_t i = 0; i < layout.inputs; ++i) inputs.push_back(layout.tables[i].shape);
  if (!own_step(model, mode)) model.build(inputs);

  StepKey key{mode, layout, class_weight, {}};
  for (const Weight& weight : model.trainable_weights()) key.trainable.push_back(&weight.state());
  auto& steps = ModelImpl::of(model).steps;
  const auto known =
      std::ranges::find_if(steps, [&](const auto& step) { return step->key_ == key && step->serves(rows); });
  if (known != steps.end()) {
    steps.splice(steps.begin(), steps, known);
  } else {
    const std::size_t weights = model.weights().size();
    std::shared_ptr<Step> step = std::make_shared<Step>(model, std::move(key), rows);
    // An inner layer that runs only in training has made its weights after they were listed.
    if (model.weights().size() != weights) return of(model, mode, layout, rows, class_weight);
    steps.push_front(std::move(step));
    if (steps.size() > kMostSteps) steps.pop_back();
  }
  return steps.front();
}

Step::Step(const Model& model, StepKey key, std::int64_t rows)
    : key_(std::move(key)),
      own_(own_step(model, key_.mode)),
      feeds_model_(!own_ || fits_inputs(model, key_.layout)),
      objective_(key_.class_weight, is_own()) {
  traced_ = tensor::trace([&](const Tensors& arguments) { return trace_body(model, arguments, rows); },
                          layout().arguments(), model.placement().replicas());
  only_for_rows_ = traced_.only_for_rows;
}

Tensors Step::trace_body(const Model& model, const Tensors& arguments, std::int64_t rows) {
  if (key_.mode == Mode::Predict) {
    ForwardPass pass;
    Tensors outputs = forward(model, layout().read_batch(arguments, 0, rows), false, pass);
    for (const Tensor& output : outputs) {
      if (output.rank() > 0 && output.shape()[0] == layout().share) continue;
      reject("expected an output with a row for each of the batch's {}, found the shape {}", rows, output.shape());
    }
    return outputs;
  }
  const BatchTensors batch = layout().read_batch(arguments, cursor_, rows);
  cursor_.assign(cursor_ + 1);
  if (own_) {
    own_variables_ = trace_own_step(own_, model, batch, key_.mode == Mode::Train, objective_);
    if (!key_.class_weight.empty() && objective_.target_rules().empty())
      reject("class_weight needs a step that calls compute_loss");
  } else if (key_.mode == Mode::Train) {
    objective_.train(model, batch);
  } else {
    objective_.evaluate(model, batch);
  }
  return {};
}

tensor::Program Step::compiled(const Model& model, const tensor::TracedFunction& traced, bool frozen) const {
  const Stopwatch stopwatch;
  const tensor::ProgramOptions options{
      .precision = model.precision(), .repeatable = key_.mode != Mode::Predict, .frozen = frozen};
  tensor::Program program = with_context(fmt::format("the model \"{}\"", model.name()),
                                         [&] { return tensor::Program(traced, model.placement(), options); });
  Compilations& compilations = ModelImpl::of(model).compilations;
  compilations.count += program.statistics().from_cache ? 0 : 1;
  compilations.seconds += stopwatch.seconds();
  return program;
}

void Step::compile(const Model& model) {
  if (is_compiled()) return;
  program_.emplace(compiled(model, traced_, false));
  if (key_.mode == Mode::Train) traced_ = {};
}

std::optional<tensor::Program> Step::frozen_program(const Model& model, std::int64_t runs) const {
  if (model.placement() != Placement() || model.precision() != Precision::F32) return std::nullopt;
  const std::optional<tensor::TracedFunction> frozen = tensor::frozen_for_runs(traced_, runs);
  return frozen ? std::optional(compiled(model, *frozen, true)) : std::nullopt;
}

std::vector<Tensors> Step::run(const Window& window, tensor::Program* frozen) {
  cursor_.assign(0);
  return frozen != nullptr ? frozen->run(window.arguments, window.steps)
                           : program_->run(window.arguments, window.steps);
}

void Step::wait() {
  if (program_) program_->wait();
}

}  // namespace kerata::train
