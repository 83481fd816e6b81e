#pragma once

#include <map>
#include <memory>
#include <optional>

#include "tensor/program.h"
#include "train/feed.h"
#include "train/objective.h"

namespace kerata::train {

enum class Mode { Train, Evaluate, Predict };

// All that a traced step depends on, besides what makes the model drop its steps.
struct StepKey {
  Mode mode = Mode::Train;
  Layout layout;
  std::map<std::int64_t, double> class_weight;
  std::vector<const Variable::State*> trainable;

  bool operator==(const StepKey&) const = default;
};

// One step of training, evaluation or prediction. It is traced when made, and compiled when first needed, so that the
// data can be checked in between.
class Step {
 public:
  // The model's step for this key and a batch of so many rows, which it keeps for a while.
  static std::shared_ptr<Step> of(const Model& model, Mode mode, const Layout& layout, std::int64_t rows,
                                  const std::map<std::int64_t, double>& class_weight = {});
  Step(const Model& model, StepKey key, std::int64_t rows);

  const Layout& layout() const { return key_.layout; }
  const Objective& objective() const { return objective_; }
  // Whether it is the user's, and then which variables it uses.
  bool is_own() const { return static_cast<bool>(own_); }
  const Variables& own_variables() const { return own_variables_; }
  // False if it is the user's, and its data is not what the model takes.
  bool feeds_model() const { return feeds_model_; }

  // One step serves batches of every size, unless a part of it looks across rows.
  bool serves(std::int64_t rows) const { return only_for_rows_.value_or(rows) == rows; }

  bool is_compiled() const { return program_.has_value(); }
  void compile(const Model& model);
  // A program with the weights as they are now, if so many runs of it repay making one.
  std::optional<tensor::Program> frozen_program(const Model& model, std::int64_t runs) const;
  // Starts the window's steps, on that program if one is given. For Mode::Predict, gives the outputs by replica.
  std::vector<Tensors> run(const Window& window, tensor::Program* frozen = nullptr);
  void wait();

 private:
  tensor::Program compiled(const Model& model, const tensor::TracedFunction& traced, bool frozen) const;
  Tensors trace_body(const Model& model, const Tensors& arguments, std::int64_t rows);

  StepKey key_;
  StepFunction own_;
  bool feeds_model_;
  Variables own_variables_;
  Objective objective_;
  std::optional<std::int64_t> only_for_rows_;
  Variable cursor_{Array::scalar(0, DType::Int32), "data/cursor"};
  tensor::TracedFunction traced_;
  std::optional<tensor::Program> program_;
};

}  // namespace kerata::train
