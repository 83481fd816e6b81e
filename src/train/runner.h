#pragma once

#include <functional>
#include <map>
#include <memory>

#include "tensor/ranks.h"
#include "train/feed.h"
#include "train/step.h"

namespace kerata::train {

// Runs a model's steps of one mode over a Dataset, as many a call as keep the caller responsive.
// How the steps are grouped into calls never changes a result.
class Runner {
 public:
  Runner(const Model& model, Mode mode, Dataset batches, std::map<std::int64_t, double> class_weight = {});

  // For data that is the tail of the user's arrays, so that an error names the user's row.
  void number_rows_from(std::int64_t row) { first_row_ = row; }

  // Also traces the step and checks the data, so bad input is refused before anything is compiled or updated.
  void start_pass(std::int64_t pass);
  Dataset::Position position() const { return interrupted_at_ ? *interrupted_at_ : feed_.position(); }
  // Comes after start_pass(). Later passes take the position's seed too.
  void resume(const Dataset::Position& position) {
    seed_ = position.seed;
    feed_.resume(position);
  }
  void take_seed_from(const Runner& other) { seed_ = other.seed_; }
  // Comes after start_pass(), where that pass changes no weight. If it is long enough to repay that, it runs with the
  // weights frozen, until wait(). Only its own length decides, so earlier calls never change a result.
  void freeze_weights(std::optional<std::int64_t> most_steps = std::nullopt);
  bool at_end() { return !feed_.next_layout(); }

  // Whether advance() would compile first.
  bool needs_compiling();
  void compile();

  struct Advance {
    std::int64_t steps, rows;
    std::vector<Tensors> outputs;  // Of Mode::Predict, by replica.
  };
  // Starts from one to `most_steps` steps. The pass must not be at its end.
  Advance advance(std::int64_t most_steps);
  void wait();
  // Whether advance() threw Interrupted, on the only rank. The variables and position() are then as before it, and the
  // Runner is spent.
  bool can_be_saved() const { return interrupted_at_.has_value() && !ranks_.are_several(); }

  const Dataset& batches() const { return feed_.batches(); }
  const Layout& layout() const { return step_->layout(); }
  const Objective& objective() const { return step_->objective(); }
  bool feeds_model() const { return step_->feeds_model(); }
  // What a training step keeps besides the model's weights: the optimizer's state, or all that a user's step uses.
  Variables training_state() const;

 private:
  void choose_step();
  void meet_other_ranks();
  void expect_source_unchanged() const;
  std::string_view activity() const;
  Feed::Check checker() const;

  const Model& model_;
  tensor::Ranks ranks_;
  bool has_met_ranks_ = false;
  Mode mode_;
  std::map<std::int64_t, double> class_weight_;
  std::uint64_t seed_;
  Feed feed_;
  std::shared_ptr<Step> step_;
  std::optional<tensor::Program> frozen_;  // Of that step.
  std::int64_t first_row_ = 0;
  std::int64_t steps_a_call_ = 1;
  std::optional<Dataset::Position> interrupted_at_;
};

}  // namespace kerata::train
