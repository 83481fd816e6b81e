#include <set>

#include "check/layers/layer_cases.h"
#include "kerata/function.h"
#include "kerata/seed.h"
#include "support/devices.h"
#include "support/gradient_check.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"
#include "tensor/trace.h"

namespace kerata::test {
namespace {

constexpr std::int64_t kCaseRows = 3;

// A case's layer, built, with weights that are neither zeros nor ones, and inputs for it.
struct LayerSubject {
  explicit LayerSubject(const LayerCase& layer_case) : LayerSubject(layer_case, layer_case.make()) {}

  LayerSubject(const LayerCase& layer_case, Layer made) : layer(std::move(made)), arguments(layer_case.arguments) {
    Shapes shapes;
    for (const Array& input : sample_inputs(layer_case, kCaseRows)) {
      inputs.emplace_back(input);
      shapes.push_back(input.shape());
    }
    layer.build(shapes, arguments);
    Arrays values;
    for (const Weight& weight : layer.weights()) {
      values.push_back(random_array(weight.shape(), values.size() + 50, weight.trainable() ? -0.8F : 0.2F, 0.8F));
    }
    layer.set_weights(values);
  }

  Tensors forward(const Tensors& x, bool training) const {
    Arguments mode = arguments;
    mode.training = training;
    ForwardPass pass{.seed = seed, .step = step};
    return layer.compute(x, mode, pass);
  }

  // The outputs, and the gradients of a sum of them for the float inputs and the trainable weights.
  Tensors forward_and_backward(const Tensors& x, bool training) const {
    const auto objective = [&](const Tensors& at) {
      Tensor total = 0.0;
      for (const Tensor& y : forward(at, training)) total = total + sum(y * Tensor(random_array(y.shape(), 9)));
      return total;
    };
    Tensors results = forward(x, training);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (x[i].dtype() != DType::Float32) continue;
      results.push_back(grad([&](const Tensor& input) {
        Tensors at = x;
        at[i] = input;
        return objective(at);
      })(x[i]));
    }
    if (layer.trainable_weights().empty()) return results;
    const Tensors gradients = value_and_grad([&] { return objective(x); }, layer.trainable_weights()).gradients;
    results.insert(results.end(), gradients.begin(), gradients.end());
    return results;
  }

  // The values of a traced function's parameters, as they are now.
  Arrays parameters(const tensor::TracedFunction& traced) const {
    Arrays values;
    for (const Variable& variable : traced.assigned) values.push_back(variable.to_array());
    for (const Variable& variable : traced.read) values.push_back(variable.to_array());
    for (const Tensor& captured : traced.captured) values.push_back(captured.to_array());
    for (const Tensor& input : inputs) values.push_back(input.to_array());
    return values;
  }

  Layer layer;
  Arguments arguments;
  Tensors inputs;
  Variable seed{Array::scalar(1, DType::UInt32)}, step{Array::scalar(0, DType::UInt32)};
};

Arrays arrays_of(const Tensors& tensors) {
  Arrays arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(tensor.to_array());
  return arrays;
}

// Inference and training are one program, so that each case is compiled once.
void expect_reference_results(const LayerCase& layer_case, const Placement& placement) {
  const LayerSubject subject(layer_case);
  const auto body = [&](const Tensors& x) {
    Tensors results = subject.forward_and_backward(x, true);
    for (const Tensor& y : subject.forward(x, false)) results.push_back(y);
    return results;
  };
  const tensor::TracedFunction traced = tensor::trace(body, tensor::types_of(subject.inputs));
  const Arrays expected = evaluate_reference(traced.graph, subject.parameters(traced));

  const Arrays outputs = arrays_of(FlatFunction(body).run(placement, {subject.inputs}).front());
  Arrays actual = arrays_of({traced.assigned.begin(), traced.assigned.end()});
  actual.insert(actual.end(), outputs.begin(), outputs.end());
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    // A gradient that is 0 in theory, such as that of a key's bias, is all rounding, so a 1 gives each result a scale.
    const Array one = Array::scalar(1);
    EXPECT_LT(relative_error({actual[i].astype(DType::Float32), one}, {expected[i].astype(DType::Float32), one}),
              kOutputTolerance)
        << "result " << i;
  }
}

class EveryLayer : public ::testing::TestWithParam<LayerCase> {};
class SlowEveryLayer : public EveryLayer {};

TEST_P(EveryLayer, ComesBackFromItsConfig) {
  const LayerSubject original(GetParam());
  const Config config = to_config(original.layer);
  Layer loaded;
  from_config(Config::parse(config.dump()), loaded);
  EXPECT_EQ(to_config(loaded).dump(), config.dump());
  // An option that the config lacks would pass that, but not this.
  const LayerSubject copy(GetParam(), loaded);
  const auto outputs = [](const LayerSubject& subject) {
    return arrays_of(FlatFunction([&](const Tensors& x) { return subject.forward(x, true); })(subject.inputs));
  };
  EXPECT_EQ(outputs(copy), outputs(original));
  EXPECT_EQ(loaded.get_weights(), original.layer.get_weights());
}

TEST_P(EveryLayer, HasItsOutputShapes) {
  Shapes found, expected;
  const Model model = sample_model(GetParam());
  for (const Symbol& output : model.outputs()) found.push_back(output.shape());
  for (const Shape& sample : GetParam().outputs) expected.push_back(Shape{kAnySize} + sample);
  EXPECT_EQ(found, expected);
}

TEST_P(EveryLayer, HasGradientsThatMatchFiniteDifferences) {
  if (!GetParam().has_gradient) GTEST_SKIP() << "it has no gradient";
  const LayerSubject subject(GetParam());
  for (const bool training : {false, true}) {
    if (training && GetParam().stops_gradients) continue;
    const auto forward = [&](const Tensors& x) {
      // Or the report of bad indices would be among the parameters that are nudged.
      if (const auto count = subject.layer.impl().index_range()) tensor::trust_indices(x[0], *count);
      return subject.forward(x, training);
    };
    const tensor::TracedFunction traced = tensor::trace(forward, tensor::types_of(subject.inputs));
    EXPECT_TRUE(gradients_match_finite_differences(traced.graph, subject.parameters(traced)))
        << "training " << training;
  }
}

TEST_P(EveryLayer, AgreesWithTheReferenceOnEveryDevice) {
  for (const std::string& type : device_names()) {
    SCOPED_TRACE(type);
    expect_reference_results(GetParam(), Placement::of_type(type, 1));
  }
}

// The weights after steps on these ranges of five rows, with batches of `batch_size`, or else of each range's size.
Arrays trained_weights(const LayerCase& layer_case, const std::vector<std::pair<int, int>>& ranges,
                       std::optional<std::int64_t> batch_size = {}, const Placement& placement = {}) {
  set_random_seed(1);
  const DeviceScope scope(placement);
  Model model = sample_model(layer_case);
  for (const auto& [first, last] : ranges) {
    Arrays x = sample_inputs(layer_case, 5), y = sample_targets(layer_case, 5);
    for (Arrays* arrays : {&x, &y}) {
      for (Array& array : *arrays) array = array.slice(first, last);
    }
    model.fit(x, y, {.batch_size = batch_size.value_or(last - first), .verbose = 0, .shuffle = false});
  }
  EXPECT_LE(model.compilations().count, std::ssize(ranges) + layer_case.looks_across_rows)
      << "a short batch needs no step of its own";
  return model.get_weights();
}

TEST_P(EveryLayer, TrainsTheSameWhenABatchIsPadded) {
  if (!GetParam().has_gradient) GTEST_SKIP() << "it has no gradient";
  const Arrays start = trained_weights(GetParam(), {});
  const Arrays exact = trained_weights(GetParam(), {{0, 3}, {3, 5}});
  ASSERT_NE(exact, start);
  EXPECT_LT(relative_error(change(start, trained_weights(GetParam(), {{0, 5}}, 3)), change(start, exact)),
            kChangeTolerance);
}

TEST_P(SlowEveryLayer, TrainsTheSameOnTwoReplicas) {
  if (!GetParam().has_gradient) GTEST_SKIP() << "it has no gradient";
  const Arrays start = trained_weights(GetParam(), {});
  const Arrays alone = trained_weights(GetParam(), {{0, 5}}, 3);
  const Arrays shared = trained_weights(GetParam(), {{0, 5}}, 3, Placement::of_type("xla-cpu", 2));
  EXPECT_LT(relative_error(change(start, shared), change(start, alone)), kChangeTolerance);
}

INSTANTIATE_TEST_SUITE_P(Layers, EveryLayer, ::testing::ValuesIn(layer_cases()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Layers, SlowEveryLayer, ::testing::ValuesIn(layer_cases()),
                         ::testing::PrintToStringParamName());

TEST(LayerCases, HoldEveryRegisteredLayer) {
  // Models are layers too, and "TestSwish" is a user's own.
  std::set<std::string> covered{"Sequential", "Functional", "TestSwish"};
  for (const LayerCase& layer_case : layer_cases()) covered.insert(layer_case.make().class_name());
  const std::vector<std::string> registered = registry::class_names(typeid(LayerImpl));
  ASSERT_FALSE(registered.empty());
  for (const std::string& name : registered) EXPECT_TRUE(covered.contains(name)) << "layer_cases() lacks " << name;
}

}  // namespace
}  // namespace kerata::test
