#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/config.h"
#include "kerata/variable.h"

namespace kerata {

class KeyValueCache;
class Layer;

/// The keyword arguments of one call of a layer.
struct Arguments {
  /// If empty, the caller's mode.
  std::optional<bool> training{};
  /// Names the last inputs, one each: {"value", "attention_mask"}, or {"initial_state", "initial_state"}.
  std::vector<std::string> keywords{};
  /// The arguments that are not tensors, as an object: {"use_causal_mask": true}.
  Config values{};

  /// The inputs (tensors or shapes) passed under `keyword`, or with "" those passed under none.
  template <class Input>
  std::vector<Input> select(const std::vector<Input>& inputs, std::string_view keyword) const {
    std::vector<Input> selected;
    const std::size_t unnamed = inputs.size() - keywords.size();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (i < unnamed ? keyword.empty() : keywords[i - unnamed] == keyword) selected.push_back(inputs[i]);
    }
    return selected;
  }
  /// Whether `values` has `name` set to true.
  bool flag(std::string_view name) const;
};

/// What all the layers of one forward pass share.
struct ForwardPass {
  Tensor valid{};   ///< Bool, one a row; false for padding.
  Variable seed{};  ///< Uint32.
  Variable step{};  ///< Uint32: how many passes have drawn random numbers.
  std::uint32_t draws = 0;
  Tensors penalties{};             ///< Scalars, each summed over this replica's valid rows.
  KeyValueCache* cache = nullptr;  ///< Set by `KeyValueCache`, for the passes that it runs.
};

struct RandomOptions {
  /// The layer's own `seed` option. With one, the numbers do not depend on the model's seed.
  std::optional<std::int64_t> seed{};
  /// Whether the first axis runs over the rows of the batch. If not, all replicas draw the same numbers.
  bool per_row = true;
};

/// What a layer may know of the call that it is in.
class Call {
 public:
  Call(ForwardPass& pass, const Arguments& arguments, bool training)
      : pass_(pass), arguments_(arguments), training_(training) {}

  /// True in the steps of `fit`, and false in validation, `evaluate` and `predict`, unless `Arguments` says otherwise.
  bool training() const { return training_; }
  const Arguments& arguments() const { return arguments_; }

  /// Bool, one a row. A row that is not valid is a copy of a real one that fills the batch. A layer that looks across
  /// rows need not care, but one that keeps these rows out of its sums with `where`, and adds those over the replicas
  /// with `all_reduce`, spares the model a compilation for each size of batch, and lets the replicas share its work.
  const Tensor& valid() const { return pass_.valid; }

  /// Random numbers from 0 up to 1. They depend only on the seed, the step, the number of draws before this one in
  /// the pass, and each element's place in the global batch, so every device and number of replicas gives the same.
  Tensor uniform(const Shape& shape, const RandomOptions& options = {});
  /// The same, with mean 0 and standard deviation 1.
  Tensor normal(const Shape& shape, const RandomOptions& options = {});
  /// A fresh seed for a function of `kerata::random`, which depends on the same, and so resumes from a checkpoint.
  Tensor seed();

  /// Adds the sum of `loss` to the model's loss, as Keras's `add_loss` does. Write it as if the batch were whole: if it
  /// looks across rows, as `mean(x)` does, it is computed on the real rows of all replicas.
  void add_loss(const Tensor& loss);
  /// `add_loss(mean(values))`, for values whose first axis runs over the rows. It is faster, since the replicas share
  /// the work and a short batch needs no compilation.
  void add_mean_loss(const Tensor& values);

  /// The cache that runs this pass, or null.
  KeyValueCache* cache() const { return pass_.cache; }
  /// Int32, (steps): the places in the sequence of this call's steps. They start at 0, or after those in the cache.
  Tensor positions(std::int64_t steps) const;

  /// Calls a layer that this one contains, as a part of the same pass.
  Tensors invoke(const Layer& layer, const Tensors& inputs, const Arguments& arguments = {});

 private:
  ForwardPass& pass_;
  const Arguments& arguments_;
  bool training_;
};

}  // namespace kerata
