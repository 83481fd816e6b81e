#pragma once

#include <map>
#include <string>
#include <vector>

#include "kerata/model.h"

namespace kerata::train {

// One replica's share of a batch, inside a trace.
struct BatchTensors {
  Tensors x, y;
  Tensor sample_weight;  // May be undefined.
  Tensor valid;
  std::int64_t rows = 0;  // The real ones of all replicas.
};

// The model's outputs for a batch whose values the host has checked.
Tensors forward(const Model& model, const BatchTensors& batch, bool training, ForwardPass& pass);

// What the values of one array of targets must be.
struct TargetRule {
  Targets targets = Targets::Any;
  std::int64_t classes = 0;
  std::optional<std::int64_t> ignored{};  // A class number that is allowed besides.
};

// One for each of so many arrays of targets.
std::vector<TargetRule> target_rules_for(const CompileOptions& options, const Shapes& outputs, std::size_t targets);

// A compiled model's losses and metrics. It traces what a step does with one batch, and keeps their sums.
class Objective {
 public:
  explicit Objective(std::map<std::int64_t, double> class_weight = {}, bool is_own_step = false)
      : class_weight_(std::move(class_weight)), is_own_step_(is_own_step) {}

  // Each is traced once for an Objective. `train` also updates the weights.
  void train(const Model& model, const BatchTensors& batch);
  void evaluate(const Model& model, const BatchTensors& batch);

  // For a step of the user's, which is traced apart. These three note the batch's terms of the sums.
  Tensor score(const Model& model, const BatchTensors& batch, const Tensors& predictions, const Tensors& penalties);
  void log(const std::string& name, const Tensor& mean, std::int64_t rows);
  void log(const Metric& metric, const Tensor& y_true, const Tensor& y_pred);
  // The terms leave that trace with the first, and come into the step's own with the second.
  Tensors take_terms();
  void add_terms(const Tensors& terms, const Tensor& valid);

  // The rest is known once one of those has been traced. There is one rule for each array of targets.
  const std::vector<TargetRule>& target_rules() const { return rules_; }
  // All the running sums, as one vector, so that they take one all-reduce and one download.
  const Variable& sums() const { return sums_; }
  void reset() const { sums_.assign(Array::zeros(sums_.shape())); }
  void restore_sums(const Array& saved) const;

  struct Reading {
    Logs logs;
    std::optional<std::int64_t> invalid_step;  // The first since reset(), from 1, whose loss was not finite.
  };
  Reading read() const { return read(sums_); }
  // Of a value that sums() had earlier.
  Reading read(const Tensor& earlier_sums) const;

 private:
  // A logged value. With no metric, it is its one sum over the number of rows.
  struct Entry {
    std::string name;
    Metric metric;
    Shapes shapes;
  };

  Tensor score(const Model& model, const BatchTensors& batch, bool training);
  void add_metrics(const CompileOptions& options, int output, TargetRule& rule, const std::string& prefix,
                   const Tensors& scored);
  void add_entry(std::string name, const Metric& metric, const Tensors& sums);
  void accumulate(const Tensor& loss, const Tensor& valid);

  std::map<std::int64_t, double> class_weight_;
  bool is_own_step_;
  std::vector<TargetRule> rules_;
  std::vector<Entry> entries_;
  Tensors batch_sums_;
  Tensor logged_total_ = 0.0;  // Stands for the loss of a user's step, so that a NaN in any log is noticed.
  Variable sums_;
};

}  // namespace kerata::train
