#pragma once

#include <functional>
#include "kerata/layer.h"

namespace kerata {

struct SequenceRule {
  bool go_backwards = false;
  bool return_sequences = false;
  // Whether a masked step gives zeros, and not the output of the step before it.
  bool zero_output_for_mask = false;
};

// From one step's input and the states, the output and the new states.
using SequenceStep = std::function<Tensors(const Tensor& x, const Tensors& states)>;

// The output, then the last states, of `step` over the second axis of `x`, whose mask counts.
Tensors scan_sequence(const SequenceStep& step, const Tensor& x, const Tensors& states, const SequenceRule& rule);

// What all recurrent layers share: where the first state comes from, and what is given back.
// A built-in cell is one too, so that an RNN of it runs as fast as the layer of its name.
class SequenceLayer : public LayerImpl {
 public:
  void describe_options(Fields& fields) override;
  void build(const Shapes& inputs, const Arguments& arguments) final;
  Tensors call(const Tensors& inputs, Call& call) const final;
  std::vector<std::string> keywords() const final { return {"initial_state"}; }
  Variables own_state() const final { return kept_states_; }

  // Once it is built, and without the batch's axis.
  virtual Shapes state_shapes() const = 0;
  // As scan_sequence().
  virtual Tensors run(const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) const = 0;

  bool is_cell() const { return is_cell_; }
  bool return_sequences() const { return rule_.return_sequences; }
  bool return_state() const { return return_state_; }
  bool go_backwards() const { return rule_.go_backwards; }
  void set_zero_output_for_mask(bool zero) { rule_.zero_output_for_mask = zero; }

 protected:
  template <class Options>
  explicit SequenceLayer(const Options& options)
      : rule_{options.go_backwards, options.return_sequences},
        return_state_(options.return_state),
        stateful_(options.stateful) {}

  // `step` is the input's shape without the axis of steps.
  virtual void build_step(const Shape& step) = 0;
  void make_cell();

 private:
  Variables carried_states(std::int64_t rows, Call& call) const;

  SequenceRule rule_;
  bool return_state_, stateful_;
  bool is_cell_ = false;
  Variables kept_states_;
};

template <class Whole, class Options>
struct CellOf : Whole {
  explicit CellOf(std::int64_t units = 0, const Options& options = {}) : Whole(units, options) { this->make_cell(); }
};

}  // namespace kerata
