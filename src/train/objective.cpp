#include "train/objective.h"

#include <algorithm>
#include <cmath>

#include <utility>
#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/gradients.h"
#include "tensor/trace.h"
#include "train/model_impl.h"

namespace kerata::train {
namespace {

// The places in the vector of sums. The entries' sums follow these, and then what rounding has left out of each sum.
enum SumPlace { kFiniteSteps, kLossSum, kRowCount, kFirstEntry };

Loss loss_of(const CompileOptions& options, std::size_t output) {
  return options.loss.empty() ? Loss() : options.loss[options.loss.size() == 1 ? 0 : output];
}

// The outputs that the targets are for: all of them, or else those that have a loss.
std::vector<int> targeted_outputs(const CompileOptions& options, std::size_t outputs, std::size_t targets) {
  std::vector<int> chosen;
  for (std::size_t output = 0; output < outputs; ++output) {
    if (targets == outputs || loss_of(options, output)) chosen.push_back(static_cast<int>(output));
  }
  if (chosen.size() != targets)
    reject("the model needs {} array(s) of targets, but the data has {}", chosen.size(), targets);
  return chosen;
}

// As in Keras, a class that is not listed has the weight 1.
Tensor weights_by_class(const std::map<std::int64_t, double>& class_weight, const Tensor& y) {
  Tensor labels = y;
  if (y.rank() > 1) labels = y.shape()[-1] == 1 ? squeeze(y, -1) : argmax(y, -1);
  if (is_float(labels.dtype())) labels = floor(cast(labels, DType::Float32) + 0.5);
  Tensor weights = ones(labels.shape());
  for (const auto& [label, weight] : class_weight) weights = where(labels == label, weight, weights);
  return weights;
}

// `a` times `b`, where both run over the leading axes.
Tensor multiply_leading(Tensor a, Tensor b) {
  while (a.rank() < b.rank()) a = expand_dims(a, -1);
  while (b.rank() < a.rank()) b = expand_dims(b, -1);
  return cast(a, DType::Float32) * b;
}

// `scored` is the predictions, the targets and the sample weights, which may be undefined.
Tensors sums_of(const Metric& metric, const Tensors& scored, const Tensor& valid, const TargetRule& rule) {
  const Tensor &y_pred = scored[0], &y_true = scored[1], &sample_weight = scored[2];
  Tensor weight = valid.defined() ? cast(valid, DType::Float32) : ones({y_pred.shape()[0]});
  if (y_pred.mask().defined()) weight = multiply_leading(weight, y_pred.mask());
  if (sample_weight.defined()) weight = multiply_leading(weight, sample_weight);
  std::optional<std::int64_t> ignored = metric.impl().ignored_class();
  if (!ignored && rule.ignored && (*rule.ignored < 0 || *rule.ignored >= rule.classes)) ignored = rule.ignored;
  const AlignedTargets aligned = align_targets(metric.impl().targets(), y_true, y_pred, ignored);
  return metric.impl().sums(aligned.y_true, aligned.y_pred, weight);
}

}  // namespace

Tensors forward(const Model& model, const BatchTensors& batch, bool training, ForwardPass& pass) {
  Tensors columns = batch.x;
  columns.insert(columns.end(), batch.y.begin(), batch.y.end());
  tensor::Trace::current()->batch = {batch.valid, batch.rows, std::move(columns)};
  for (std::size_t i = 0; i < std::min(batch.x.size(), model.inputs().size()); ++i) {
    if (const auto count = ModelImpl::of(model).index_range_of(i)) tensor::trust_indices(batch.x[i], *count);
  }
  return model.compute(batch.x, {.training = training}, pass);
}

std::vector<TargetRule> target_rules_for(const CompileOptions& options, const Shapes& outputs, std::size_t targets) {
  std::vector<TargetRule> rules;
  for (const int output : targeted_outputs(options, outputs.size(), targets)) {
    const Loss loss = loss_of(options, output);
    const Shape& shape = outputs[output];
    rules.push_back({loss ? loss.impl().targets() : Targets::Any, shape.rank() > 1 ? shape[-1] : 1,
                     loss ? loss.impl().ignored_class() : std::nullopt});
  }
  return rules;
}

void Objective::train(const Model& model, const BatchTensors& batch) {
  const Weights weights = model.trainable_weights();
  if (weights.empty()) warn("the model \"{}\" has no trainable weights", model.name());
  const auto [loss, gradients] =
      tensor::value_and_grad_unchecked([&] { return score(model, batch, true); }, {weights.begin(), weights.end()});
  model.optimizer().apply(gradients, weights);
  accumulate(loss, batch.valid);
}

void Objective::evaluate(const Model& model, const BatchTensors& batch) {
  accumulate(score(model, batch, false), batch.valid);
}

// Gives this replica's share of the loss.
Tensor Objective::score(const Model& model, const BatchTensors& batch, bool training) {
  ForwardPass pass;
  const Tensors predictions = forward(model, batch, training, pass);
  return score(model, batch, predictions, pass.penalties);
}

Tensor Objective::score(const Model& model, const BatchTensors& batch, const Tensors& predictions,
                        const Tensors& penalties) {
  const CompileOptions& options = *model.compile_options();
  if (penalties.empty() &&
      std::ranges::none_of(options.loss, [](const Loss& loss) { return static_cast<bool>(loss); })) {
    reject("the model was compiled with no loss, and no layer adds one");
  }
  const std::vector<int> outputs = targeted_outputs(options, predictions.size(), batch.y.size());
  Shapes shapes;
  for (const Tensor& prediction : predictions) shapes.push_back(prediction.shape());
  rules_ = target_rules_for(options, shapes, batch.y.size());
  if (!class_weight_.empty() && (batch.y.size() > 1 || batch.sample_weight.defined())) {
    reject("class_weight needs a model with one output, and data with no sample_weight");
  }
  const Tensor sample_weight =
      class_weight_.empty() ? batch.sample_weight : weights_by_class(class_weight_, batch.y[0]);

  Tensor total = model.regularization_loss() / num_replicas();
  for (const Tensor& penalty : penalties) total = total + penalty;
  const auto has_loss = [&](int output) { return static_cast<bool>(loss_of(options, output)); };
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const int output = outputs[i];
    const Tensor& y_pred = predictions[output];
    const std::string& name = model.outputs()[output].source().layer.name();
    const std::string prefix = predictions.size() > 1 ? name + "_" : "";
    const Loss loss = loss_of(options, output);
    tensor::in_place(fmt::format("the output of \"{}\"", name), [&] {
      if (rules_[i].targets == Targets::ClassNumbers && !rules_[i].ignored) {
        tensor::trust_indices(batch.y[i], rules_[i].classes);
      }
      if (loss) {
        if (loss.impl().from_logits() && y_pred.logits().defined()) {
          warn("the loss has from_logits=true, but \"{}\" gives probabilities; using what went into its activation",
               name);
        }
        const Tensor value = loss(batch.y[i], y_pred, sample_weight);
        total = total + value * (options.loss_weights.empty() ? 1.0 : options.loss_weights[output]);
        if (std::ranges::count_if(outputs, has_loss) > 1)
          add_entry(prefix + "loss", {}, {value * all_reduce(sum(batch.valid))});
      }
      add_metrics(options, output, rules_[i], prefix, {y_pred, batch.y[i], sample_weight});
    });
  }
  return total;
}

void Objective::add_metrics(const CompileOptions& options, int output, TargetRule& rule, const std::string& prefix,
                            const Tensors& scored) {
  const Tensor &y_pred = scored[0], &y_true = scored[1];
  for (const bool weighted : {false, true}) {
    for (const Metric& listed : weighted ? options.weighted_metrics : options.metrics) {
      if (listed.output().value_or(output) != output) continue;
      tensor::in_place(listed.name(), [&] {
        const Metric metric = listed.resolve(y_true.shape(), y_pred.shape());
        if (metric.impl().targets() == Targets::ClassNumbers) {
          if (rule.targets != Targets::ClassNumbers) rule.ignored = metric.impl().ignored_class();
          rule.targets = Targets::ClassNumbers;
          if (!rule.ignored) tensor::trust_indices(y_true, rule.classes);
        }
        const auto add_up = [&](const Tensors& rows, const Tensor& real) {
          return tensor::RowResults{.sums = sums_of(metric, rows, real, rule)};
        };
        const bool is_taken = std::ranges::count(entries_, prefix + listed.name(), &Entry::name) > 0;
        add_entry(prefix + (weighted && is_taken ? "weighted_" : "") + listed.name(), metric,
                  tensor::over_batch(add_up, {y_pred, y_true, weighted ? scored[2] : Tensor()}).sums);
      });
    }
  }
}

void Objective::log(const std::string& name, const Tensor& mean, std::int64_t rows) {
  if (std::ranges::count(entries_, name, &Entry::name) > 0) reject("the step logs \"{}\" twice", name);
  add_entry(name, {}, {mean * rows});
  logged_total_ = logged_total_ + mean;
}

void Objective::log(const Metric& metric, const Tensor& y_true, const Tensor& y_pred) {
  tensor::in_place(metric.name(), [&] {
    const Metric resolved = metric.resolve(y_true.shape(), y_pred.shape());
    add_entry(metric.name(), resolved, sums_of(resolved, {y_pred, y_true, Tensor()}, {}, {}));
  });
}

Tensors Objective::take_terms() {
  Tensors terms = std::exchange(batch_sums_, {});
  terms.push_back(cast(std::exchange(logged_total_, 0.0), DType::Float32));
  return terms;
}

// Every replica has the terms of the whole batch, so the first alone counts them.
void Objective::add_terms(const Tensors& terms, const Tensor& valid) {
  for (const Tensor& term : terms) batch_sums_.push_back(where(replica_id() == 0, term, 0));
  const Tensor total = batch_sums_.back();
  batch_sums_.pop_back();
  accumulate(total, valid);
}

void Objective::add_entry(std::string name, const Metric& metric, const Tensors& sums) {
  const std::string stem = name;
  for (int copy = 1; (name == "loss" && !is_own_step_) || std::ranges::count(entries_, name, &Entry::name) > 0;
       ++copy) {
    name = fmt::format("{}_{}", stem, copy);
  }
  Entry& entry = entries_.emplace_back(Entry{std::move(name), metric, {}});
  for (const Tensor& part : sums) {
    entry.shapes.push_back(part.shape());
    batch_sums_.push_back(reshape(cast(part, DType::Float32), {-1}));
  }
}

// Each batch's loss counts once for each of its rows.
void Objective::accumulate(const Tensor& loss, const Tensor& valid) {
  const Tensor rows = sum(valid);
  Tensors parts{reshape(loss * all_reduce(rows), {1}), reshape(cast(rows, DType::Float32), {1})};
  parts.insert(parts.end(), batch_sums_.begin(), batch_sums_.end());
  batch_sums_.clear();
  const Tensor added = all_reduce(concatenate(parts, 0));

  const std::int64_t size = added.shape()[0] + kLossSum;
  sums_ = Variable(Array::zeros({2 * size - kLossSum}), "metrics/sums");
  // Kahan's summation: what rounding drops from one batch's term is added to the next.
  const Tensor earlier = slice(sums_, 0, kLossSum, size);
  const Tensor terms = added + slice(sums_, 0, size, sums_.shape()[0]);
  const Tensor totals = earlier + terms;
  const Tensor dropped = where(isfinite(totals), terms - (totals - earlier), 0);
  // A sum that is not finite stays so, and the count stops at the step before.
  const Tensor finite_steps = slice(sums_, 0, kFiniteSteps, kLossSum) + isfinite(slice(totals, 0, 0, 1));
  sums_.assign(concatenate({finite_steps, totals, dropped}, 0));
}

// A checkpoint of Kerata 0.1 lacks what rounding had dropped.
void Objective::restore_sums(const Array& saved) const {
  const std::int64_t dropped = (sums_.shape()[0] - kLossSum) / 2;
  const bool lacks_dropped = saved.shape() == Shape{kLossSum + dropped};
  sums_.assign(lacks_dropped ? concatenate(Arrays{saved, Array::zeros({dropped})}) : saved);
}

Objective::Reading Objective::read(const Tensor& earlier_sums) const {
  const Array sums = earlier_sums.to_array();
  const double rows = std::max(sums.at(kRowCount), 1.0);
  Reading reading;
  if (!is_own_step_) reading.logs.set("loss", sums.at(kLossSum) / rows);
  if (!std::isfinite(sums.at(kLossSum))) reading.invalid_step = static_cast<std::int64_t>(sums.at(kFiniteSteps)) + 1;
  std::int64_t place = kFirstEntry;
  for (const Entry& entry : entries_) {
    Arrays parts;
    for (const Shape& shape : entry.shapes) {
      parts.push_back(sums.slice(place, place + shape.elements()).reshape(shape));
      place += shape.elements();
    }
    const std::vector<double> values =
        entry.metric ? entry.metric.impl().results(parts) : std::vector{parts[0].item() / rows};
    for (std::size_t i = 0; i < values.size(); ++i) {
      reading.logs.set(values.size() == 1 ? entry.name : fmt::format("{}[{}]", entry.name, i), values[i]);
    }
  }
  return reading;
}

}  // namespace kerata::train
