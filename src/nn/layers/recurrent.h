#pragma once

#include <functional>

#include "nn/layers/checks.h"

namespace kerata {

// The loop that SimpleRNN, LSTM and GRU share. The inputs' product with the kernel is taken for all steps at once,
// so that only the recurrent product is left in the loop.
class RecurrentLayer : public LayerImpl {
 public:
  void describe_options(Fields& fields) override;
  void check() const override;
  void build(const Shapes& inputs, const Arguments& arguments) final;
  Tensors call(const Tensors& inputs, Call& call) const final;
  std::vector<std::string> keywords() const final { return {"initial_state"}; }

  bool return_sequences() const { return return_sequences_; }
  bool return_state() const { return return_state_; }
  bool go_backwards() const { return go_backwards_; }
  int state_count() const { return cell_.states; }
  // Whether a masked step gives zeros, and not the output of the step before it.
  void set_zero_output_for_mask(bool zero) { zero_output_for_mask_ = zero; }

 protected:
  struct Cell {
    int gates;   // The kernels hold `units` columns for each.
    int states;  // The first is also the output.
  };
  using Product = std::function<Tensor(const Tensor&)>;
  // From a step's inputs, times the kernel and plus the bias, and the states, to the next states.
  using Step = std::function<Tensors(const Tensor& projected, const Tensors& states)>;

  template <class Options>
  RecurrentLayer(Cell cell, std::int64_t units, const Options& options)
      : cell_(cell),
        units_(units),
        activation_(options.activation),
        use_bias_(options.use_bias),
        kernel_options_{options.kernel_initializer, options.kernel_regularizer, options.kernel_constraint},
        recurrent_options_{options.recurrent_initializer, options.recurrent_regularizer, options.recurrent_constraint},
        bias_options_{options.bias_initializer, options.bias_regularizer, options.bias_constraint},
        dropout_(options.dropout),
        recurrent_dropout_(options.recurrent_dropout),
        seed_(options.seed),
        return_sequences_(options.return_sequences),
        return_state_(options.return_state),
        go_backwards_(options.go_backwards) {}

  // Runs once, outside the loop.
  virtual Step make_step(std::int64_t batch, Call& call) const = 0;
  virtual Weight add_bias(const Shape& shape, const WeightOptions& options);
  virtual Tensor input_bias() const { return bias_; }

  // Multiplies a state by the recurrent kernel of the gates from `first` up to `last`, after dropout.
  Product recurrent_product(int first, int last, std::int64_t batch, Call& call) const;
  const ActivationFunction& activation() const { return activation_; }
  // Undefined without `use_bias`.
  const Weight& bias() const { return bias_; }

 private:
  // Multiplies by `kernel`, whose columns are those of `gates` gates, after dropout at `rate` in training.
  Product dropout_product(const Tensor& kernel, int gates, double rate, std::int64_t batch, Call& call) const;
  Tensors initial_states(const Tensors& inputs) const;

  Cell cell_;
  std::int64_t units_;
  ActivationFunction activation_;
  bool use_bias_;
  WeightOptions kernel_options_, recurrent_options_, bias_options_;
  double dropout_, recurrent_dropout_;
  std::optional<std::int64_t> seed_;
  bool return_sequences_, return_state_, go_backwards_;
  bool zero_output_for_mask_ = false;
  Weight kernel_, recurrent_kernel_, bias_;
};

}  // namespace kerata
