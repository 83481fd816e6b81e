#pragma once

#include <optional>

#include "nn/layers/checks.h"
#include "nn/layers/sequence_layer.h"
#include "tensor/ops/recurrence.h"

namespace kerata {

// What SimpleRNN, LSTM and GRU share.
class RecurrentLayer : public SequenceLayer {
 public:
  void describe_options(Fields& fields) override;
  void check() const override;
  Shapes state_shapes() const final { return Shapes(tensor::states_of(cell()), Shape{units_}); }
  Tensors run(const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) const final;

 protected:
  template <class Options>
  RecurrentLayer(std::int64_t units, const Options& options)
      : SequenceLayer(options),
        units_(units),
        activation_(options.activation),
        use_bias_(options.use_bias),
        kernel_options_{options.kernel_initializer, options.kernel_regularizer, options.kernel_constraint},
        recurrent_options_{options.recurrent_initializer, options.recurrent_regularizer, options.recurrent_constraint},
        bias_options_{options.bias_initializer, options.bias_regularizer, options.bias_constraint},
        dropout_(options.dropout),
        recurrent_dropout_(options.recurrent_dropout),
        seed_(options.seed) {}

  virtual tensor::RecurrentCell cell() const = 0;
  virtual ActivationFunction gate() const { return "sigmoid"; }
  virtual Weight add_bias(const Shape& shape, const WeightOptions& options);

 private:
  void build_step(const Shape& step) final;
  std::string weight_name(const std::string& name) const { return is_cell() ? name : "cell/" + name; }
  // The factors for the left side of `kernel`.
  Tensors draw_dropout(const Weight& kernel, double rate, std::int64_t batch, Call& call) const;

  std::int64_t units_;
  ActivationFunction activation_;
  bool use_bias_;
  WeightOptions kernel_options_, recurrent_options_, bias_options_;
  double dropout_, recurrent_dropout_;
  std::optional<std::int64_t> seed_;
  Weight kernel_, recurrent_kernel_, bias_;
};

}  // namespace kerata
