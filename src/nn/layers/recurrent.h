#pragma once

#include <optional>

#include "graph/fields.h"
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
  // What dropout multiplies the left side of a kernel's product by: nothing, one factor, or one for each gate.
  struct DropoutFactors {
    DropoutFactors(const Tensor& stacked, std::int64_t all_columns);
    // The columns of `kernel` are those of the gates from `first_gate` on.
    Tensor product(const Tensor& x, const Tensor& kernel, int first_gate = 0) const;

    Tensors factors;
    std::int64_t columns;  // That share a factor.
  };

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

  // What a step reads of the weights, made once, outside the loop.
  virtual Tensors step_weights(const Tensor& recurrent_kernel, const Tensor& /*bias*/) const {
    return {recurrent_kernel};
  }
  // The next states. `projected` is the step's input, times the kernel and plus the bias.
  virtual Tensors step(const Tensor& projected, const Tensors& states, const Tensors& weights,
                       const DropoutFactors& dropout) const = 0;
  // The composite that the loop is, if its activations are those that the name stands for.
  virtual std::optional<graph::CompositeSpec> named_loop() const = 0;
  virtual Shape bias_shape(std::int64_t columns) const { return {columns}; }
  virtual Weight add_bias(const Shape& shape, const WeightOptions& options);
  virtual Tensor input_bias(const Tensor& bias) const { return bias; }

  const ActivationFunction& activation() const { return activation_; }

 private:
  // The outputs of all steps, each at the place of its input, if they are returned. Then the last states.
  Tensors loop(const Tensors& operands, bool masked) const;
  // The factors for the left side of `kernel`, as (batch, how many, the kernel's rows).
  Tensor draw_dropout(const Weight& kernel, double rate, std::int64_t batch, Call& call) const;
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
