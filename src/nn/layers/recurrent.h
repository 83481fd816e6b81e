#pragma once

#include <optional>

#include "nn/layers/checks.h"
#include "tensor/ops/recurrence.h"

namespace kerata {

// What SimpleRNN, LSTM and GRU share.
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
  int state_count() const { return tensor::states_of(cell()); }
  // Whether a masked step gives zeros, and not the output of the step before it.
  void set_zero_output_for_mask(bool zero) { zero_output_for_mask_ = zero; }

 protected:
  template <class Options>
  RecurrentLayer(std::int64_t units, const Options& options)
      : units_(units),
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

  virtual tensor::RecurrentCell cell() const = 0;
  virtual ActivationFunction gate() const { return "sigmoid"; }
  virtual Weight add_bias(const Shape& shape, const WeightOptions& options);

 private:
  // The factors for the left side of `kernel`.
  Tensors draw_dropout(const Weight& kernel, double rate, std::int64_t batch, Call& call) const;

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
