#include "nn/layers/sequence_layer.h"
#include "core/format.h"
#include "kerata/key_value_cache.h"
#include "nn/fixed_batch.h"
#include "nn/layers/checks.h"

namespace kerata {
namespace {

Tensor kept_where(const Tensor& flags, const Tensor& kept, const Tensor& other) {
  return where(reshape(flags, flags.shape() + Shape(std::vector<std::int64_t>(kept.rank() - 1, 1))), kept, other);
}

}  // namespace

Tensors scan_sequence(const SequenceStep& step, const Tensor& x, const Tensors& states, const SequenceRule& rule) {
  const auto steps_first = [&](const Tensor& all) { return swapaxes(rule.go_backwards ? flip(all, 1) : all, 0, 1); };
  Tensors inputs{steps_first(x)};
  if (x.mask().defined()) inputs.push_back(steps_first(reshape(x.mask(), x.shape().slice(0, 2))));

  // The output before the first step is zeros, whose shape only a step can tell. Nothing uses that step's values.
  Tensors carries = states;
  carries.insert(carries.begin(), zeros(step(squeeze(slice(x, 1, 0, 1), 1), states).at(0).shape()));
  const auto body = [&](const Tensors& before, const Tensors& now) {
    Tensors after = step(now[0], Tensors(before.begin() + 1, before.end()));
    if (after.size() != before.size())
      reject("expected the cell to give its output and {} states, found {} tensors", states.size(), after.size());
    for (std::size_t i = 0; i < after.size() && now.size() > 1; ++i) {
      after[i] = kept_where(now[1], after[i], i == 0 && rule.zero_output_for_mask ? Tensor(0.0) : before[i]);
    }
    return ScanResult{after, rule.return_sequences ? Tensors{after[0]} : Tensors()};
  };
  auto [results, outputs] = scan(body, carries, inputs);
  if (rule.return_sequences) results[0] = swapaxes(outputs[0], 0, 1);
  return results;
}

void SequenceLayer::make_cell() {
  if (rule_.go_backwards || rule_.return_sequences || return_state_ || stateful_) {
    reject("return_sequences, return_state, go_backwards and stateful are options of the RNN, not of its cell");
  }
  is_cell_ = true;
}

void SequenceLayer::describe_options(Fields& fields) {
  fields.ignored("implementation");
  if (is_cell_) return;
  fields("return_sequences", rule_.return_sequences);
  fields("return_state", return_state_);
  fields("go_backwards", rule_.go_backwards);
  fields("zero_output_for_mask", rule_.zero_output_for_mask);
  fields.unless("stateful", stateful_, false);
  fields.fixed("time_major", false);
  for (const char* key : {"unroll", "use_cudnn"}) fields.ignored(key);
}

void SequenceLayer::build(const Shapes& inputs, const Arguments& /*arguments*/) {
  if (inputs.empty()) reject("expected a sequence, found no input");
  if (is_cell_) return build_step(inputs[0]);
  expect_rank_at_least(inputs[0], 3);
  build_step(Shape{kAnySize} + inputs[0].slice(2));
  if (!stateful_) return;
  const std::int64_t rows = nn::FixedBatch::size();
  if (rows == kAnySize) reject("a stateful layer keeps a state for each row, so give the model's Input a batch_size");
  kept_states_.clear();
  for (const Shape& shape : state_shapes())
    kept_states_.emplace_back(Array::zeros(Shape{rows} + shape), name() + "/state");
}

Variables SequenceLayer::carried_states(std::int64_t rows, Call& call) const {
  if (is_cell_ || nn::FixedBatch::is_probing()) return {};
  if (call.cache() != nullptr) {
    if (rule_.go_backwards) reject("a KeyValueCache cannot go on with a layer that goes backwards");
    Variables slots;
    for (const Shape& shape : state_shapes()) slots.push_back(call.cache()->slot(Shape{rows} + shape));
    return slots;
  }
  if (stateful_ && kept_states_.at(0).shape()[0] != rows) {
    reject("it is stateful, so every batch must have {} rows, but one has {}", kept_states_[0].shape()[0], rows);
  }
  return kept_states_;
}

Tensors SequenceLayer::call(const Tensors& inputs, Call& call) const {
  const Tensor x = is_cell_ ? expand_dims(inputs.at(0), 1) : inputs.at(0);
  expect_rank_at_least(x.shape(), 3);
  const std::int64_t rows = x.shape()[0];
  const Shapes shapes = state_shapes();
  const Variables carried = carried_states(rows, call);
  Tensors states(inputs.begin() + 1, inputs.end());
  if (!states.empty() && states.size() != shapes.size())
    reject("expected {} tensors as initial_state, found {}", shapes.size(), states.size());
  if (states.empty()) {
    for (std::size_t i = 0; i < shapes.size(); ++i)
      states.push_back(carried.empty() ? zeros(Shape{rows} + shapes[i]) : carried[i].value());
  } else if (call.cache() != nullptr) {
    for (std::size_t i = 0; i < carried.size(); ++i)
      states[i] = where(call.cache()->position() == 0, states[i], carried[i]);
  }

  Tensors outputs = run(x, states, rule_, call);
  for (std::size_t i = 0; i < carried.size(); ++i) carried[i].assign(outputs[1 + i]);
  if (rule_.return_sequences) outputs[0] = outputs[0].with_mask(x.mask());
  if (!return_state_ && !is_cell_) outputs.resize(1);
  return outputs;
}

}  // namespace kerata
