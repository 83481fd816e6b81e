#include "graph/transform.h"
#include "kerata/function.h"
#include "kerata/layers.h"
#include "kerata/losses.h"
#include "support/testing.h"
#include "tensor/trace.h"

namespace kerata::test {
namespace {

using OfSequence = std::function<Tensor(const Tensor&)>;

// Whether a backend that is given a training step of `f` finds this composite in it.
bool step_holds(const OfSequence& f, const graph::CompositeSpec& spec) {
  const auto step = [&](const Tensors& x) {
    const auto [value, gradients] = value_and_grad([&](const Tensors& at) { return sum(square(f(at[0]))); }, x);
    return Tensors{value, gradients[0]};
  };
  return graph::contains(graph::simplify(tensor::trace(step, {{DType::Float32, {2, 5, 4}}}).graph),
                         [&](const graph::Node& node) {
                           return node.op == graph::Op::Composite && node.get<graph::CompositeSpec>() == spec;
                         });
}

OfSequence in_training(const Layer& layer) {
  return [=](const Tensor& x) { return layer(x, {.training = true}); };
}

OfSequence attending(const Layer& layer, const Arguments& arguments) {
  return [=](const Tensor& x) {
    layer.build({x.shape(), x.shape()}, arguments);
    ForwardPass pass;
    return layer.compute({x, x}, arguments, pass)[0];
  };
}

TEST(Composites, StandForTheBuiltInLayersAndLosses) {
  const std::vector<std::pair<graph::CompositeSpec, OfSequence>> cases = {
      {{"softmax", {2}}, in_training(Dense(3, {.activation = "softmax"}))},
      {{"softmax", {1, 2}}, in_training(Softmax({.axis = {-1, 1}}))},
      {{"log_softmax", {2}}, in_training(Activation("log_softmax"))},
      {{"layer_normalization", {2}}, in_training(LayerNormalization())},
      {{"rms_normalization", {2}}, [](const Tensor& x) { return rms_normalization(x); }},
      {{"batch_normalization", {2}}, in_training(BatchNormalization())},
      {{"batch_moments", {2}}, in_training(BatchNormalization())},
      {{"squared_deviations"}, [](const Tensor& x) { return moments(x, 0).variance; }},
      {{"attention", {0, 0, 0}}, attending(MultiHeadAttention(2, 3), {})},
      {{"attention", {1, 0, 1}},
       attending(MultiHeadAttention(2, 3, {.dropout = 0.5}), {.values = Config::Object{{"use_causal_mask", true}}})},
      {{"simple_rnn", {0, 0, 0}}, in_training(SimpleRNN(3))},
      {{"lstm", {0, 0, 0}}, in_training(LSTM(3, {.dropout = 0.5, .recurrent_dropout = 0.5}))},
      {{"lstm_gradient", {1, 1, 1}}, in_training(Bidirectional(LSTM(3, {.return_sequences = true})))},
      {{"gru", {0, 0, 0, 1}}, in_training(GRU(3))},
      {{"gru", {0, 0, 0, 0}}, in_training(GRU(3, {.reset_after = false}))},
      {{"binary_crossentropy"}, [](const Tensor& x) { return BinaryCrossentropy()(ones(x.shape()), sigmoid(x)); }},
      {{"categorical_crossentropy"},
       [](const Tensor& x) { return CategoricalCrossentropy()(full(x.shape(), 0.25), softmax(x)); }},
      {{"attention_gradient", {0, 0, 0}}, attending(MultiHeadAttention(2, 3), {})},
      {{"sparse_categorical_crossentropy"},
       [](const Tensor& x) { return SparseCategoricalCrossentropy({.from_logits = true})(ones({2, 5}), x); }},
  };
  for (const auto& [spec, f] : cases) EXPECT_TRUE(step_holds(f, spec)) << spec.name;
}

TEST(Composites, NameNoLoopThatComputesSomethingElse) {
  EXPECT_FALSE(step_holds(in_training(SimpleRNN(3, {.activation = "relu"})), {"simple_rnn", {0, 0, 0}}));
  EXPECT_FALSE(step_holds(in_training(LSTM(3, {.recurrent_activation = "hard_sigmoid"})), {"lstm", {0, 0, 0}}));
  EXPECT_FALSE(step_holds(in_training(GRU(3, {.activation = "relu"})), {"gru", {0, 0, 0, 1}}));
}

}  // namespace
}  // namespace kerata::test
