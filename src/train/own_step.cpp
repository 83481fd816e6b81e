#include "train/own_step.h"
#include <utility>
#include "core/format.h"
#include "core/scoped_value.h"
#include "kerata/function.h"
#include "nn/call_frame.h"
#include "tensor/gradients.h"
#include "tensor/split_program.h"
#include "tensor/whole_batch.h"

namespace kerata {
namespace {

// The layers that the step calls take part in one pass, so that they draw from the model's seed.
class WholeBatchContext : public StepContext {
 public:
  WholeBatchContext(const Model& model, train::BatchTensors batch, bool training, train::Objective& objective)
      : model_(model),
        batch_(std::move(batch)),
        objective_(objective),
        pass_{.valid = batch_.valid, .seed = model.random_state()[0], .step = model.random_state()[1]},
        call_(pass_, arguments_, training) {}

  void run(const StepFunction& step) {
    const nn::CallFrame frame(&call_);
    step(*this);
    if (pass_.draws > 0) pass_.step.assign(pass_.step + 1);
  }

  const Tensors& x() const override { return batch_.x; }
  const Tensors& y() const override { return batch_.y; }
  const Tensor& sample_weight() const override { return batch_.sample_weight; }

  Tensor uniform(const Shape& shape) override { return split_if_by_row(call_.uniform(shape)); }
  Tensor normal(const Shape& shape) override { return split_if_by_row(call_.normal(shape)); }

  Tensor added_losses() override {
    Tensor total = zeros({});
    for (const Tensor& penalty : std::exchange(pass_.penalties, {})) total = total + penalty;
    return total;
  }
  Tensor compute_loss(const Tensors& y_pred) override {
    if (y_pred.size() != model_.outputs().size()) {
      reject("compute_loss: expected the model's {} output(s), found {}", model_.outputs().size(), y_pred.size());
    }
    if (!minimized_.empty()) {  // A regularizer alone would hide that the outputs were computed earlier.
      Tensor total = 0.0;
      for (const Tensor& output : y_pred) total = total + sum(output);
      tensor::expect_dependence(total, minimized_);
    }
    Tensor loss = objective_.score(model_, batch_, y_pred, std::exchange(pass_.penalties, {}));
    log("loss", loss);
    return loss;
  }

  Tensor minimize(const Optimizer& optimizer, const Weights& weights, const std::function<Tensor()>& loss) override {
    const auto watched_loss = [&] {
      const ScopedValue minimizing(minimized_, Tensors(weights.begin(), weights.end()));
      return loss();
    };
    const auto [value, gradients] = value_and_grad(watched_loss, weights);
    optimizer.apply(gradients, weights);
    return value;
  }

  void log(const std::string& name, const Tensor& values) override {
    objective_.log(name, mean(cast(values, DType::Float32)), rows());
  }
  void log(const Metric& metric, const Tensor& y_true, const Tensor& y_pred) override {
    objective_.log(metric, y_true, y_pred);
  }

 private:
  Tensor split_if_by_row(const Tensor& x) const {
    return x.rank() > 0 && x.shape()[0] == rows() ? tensor::split_rows(x) : x;
  }

  const Model& model_;
  train::BatchTensors batch_;
  train::Objective& objective_;
  ForwardPass pass_;
  Arguments arguments_;
  Call call_;
  Tensors minimized_;
};

// `batch`, with whole columns in place of its shares.
train::BatchTensors with_columns(train::BatchTensors batch, const Tensors& columns) {
  auto column = columns.begin();
  for (Tensor& x : batch.x) x = *column++;
  for (Tensor& y : batch.y) y = *column++;
  if (batch.sample_weight.defined()) batch.sample_weight = *column;
  batch.valid = ones({batch.rows}, DType::Bool);
  return batch;
}

}  // namespace

Variables train::trace_own_step(const StepFunction& step, const Model& model, const BatchTensors& batch, bool training,
                                Objective& objective) {
  Tensors columns = batch.x;
  columns.insert(columns.end(), batch.y.begin(), batch.y.end());
  if (batch.sample_weight.defined()) columns.push_back(batch.sample_weight);
  const auto body = [&](const Tensors& whole) {
    WholeBatchContext(model, with_columns(batch, whole), training, objective).run(step);
    return objective.take_terms();
  };
  const auto [terms, variables] = with_context(training ? "train_step" : "test_step", [&] {
    return tensor::on_whole_batch(body, {batch.valid, batch.rows, columns});
  });
  objective.add_terms(terms, batch.valid);
  return variables;
}

}  // namespace kerata
