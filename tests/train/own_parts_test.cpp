#include "kerata/kerata.h"
#include "support/testing.h"

// Layers and loops, written as a Keras user would write them, work or say why not.
namespace kerata::test {
namespace {

struct ResidualPair : UnaryLayer {
  Tensor call(const Tensor& x, Call& call) const override { return x + up(call.invoke(down, {x}).front()); }
  Layer down = Dense(2, {.activation = "tanh"}), up = Dense(5, {.kernel_regularizer = L2(0.1)});
};

const Registration<ResidualPair> residual_pair_registration{"ResidualPair"};

struct CallingLayer : UnaryLayer {
  explicit CallingLayer(std::function<Tensor(const Tensor&, Call&)> body) : body(std::move(body)) {}
  Tensor call(const Tensor& x, Call& call) const override { return body(x, call); }
  std::function<Tensor(const Tensor&, Call&)> body;
};

struct LearnedOffsets : UnaryLayer {
  explicit LearnedOffsets(std::int64_t width) : width(width) {}
  void build(const Shape& /*input*/) override { table = add_weight("table", {10, width}, {.initializer = "ones"}); }
  Tensor call(const Tensor& x, Call& /*call*/) const override { return x + slice(table, 0, 0, x.shape()[1]); }
  std::int64_t width;
  Weight table;
};

TEST(InnerLayers, AreTrainedAndSavedThoughNotListed) {
  const Array x = random_array({6, 5}, 1), y = random_array({6, 5}, 2);
  Sequential model{Input({5}), make_layer<ResidualPair>()};
  ASSERT_EQ(model.count_params(), 5 * 2 + 2 + 2 * 5 + 5);

  const Input input({5});
  const Symbol inner = Dense(2, {.activation = "tanh"})(input);
  Model twin(input, Add()({input, Dense(5, {.kernel_regularizer = L2(0.1)})(inner)}));
  twin.set_weights(model.get_weights());
  for (Model each : {Model(model), twin}) {
    each.compile({.optimizer = "sgd", .loss = "mse"});
    each.fit(x, y, {.verbose = 0, .shuffle = false});
  }
  EXPECT_LT(relative_error(model.get_weights(), twin.get_weights()), 1e-6);

  const TemporaryFolder folder;
  model.save(folder / "pair.keras");
  EXPECT_EQ(load_model(folder / "pair.keras").get_weights(), model.get_weights());
}

TEST(InnerLayers, CountThoughOnlyTheirWeightsAreRead) {
  struct Reader : UnaryLayer {
    void build(const Shape& input) override { inner.build({input}); }
    Tensor call(const Tensor& x, Call& /*call*/) const override { return matmul(x, inner.weights()[0]); }
    Layer inner = Dense(2, {.use_bias = false});
  };
  EXPECT_EQ((Sequential{Input({7}), make_layer<Reader>()}.count_params()), 14);
}

TEST(InnerLayers, TrainFromTheFirstStepThoughOnlyTrainingCallsThem) {
  struct OnlyInTraining : UnaryLayer {
    std::vector<std::pair<std::string, Layer>> sublayers() const override { return {{"inner", inner}}; }
    Tensor call(const Tensor& x, Call& call) const override { return call.training() ? inner(x) : x; }
    Layer inner = Dense(1, {.use_bias = false, .kernel_initializer = "zeros"});
  };
  Sequential model{Input({1}), Dense(1, {.use_bias = false, .kernel_initializer = "ones"}),
                   make_layer<OnlyInTraining>()};
  model.compile({.optimizer = SGD({.learning_rate = 0.25}), .loss = "mse"});
  model.fit(Array::full({1, 1}, 1), Array::full({1, 1}, 2), {.verbose = 0});
  EXPECT_EQ(model.get_weights().back().item(), 1);
}

TEST(InnerLayers, TakePartInTheOuterPass) {
  const auto output_of = [](const Layer& layer, bool training) {
    set_random_seed(2);
    const Sequential model{Input({50}), layer};
    return model(ones({3, 50}), {.training = training}).to_array();
  };
  const auto wrapped = [] { return make_layer<CallingLayer>([](const Tensor& x, Call&) { return Dropout(0.3)(x); }); };
  EXPECT_EQ(output_of(wrapped(), true), output_of(Dropout(0.3), true));
  EXPECT_EQ(output_of(wrapped(), false), Array::full({3, 50}, 1));
}

TEST(InnerLayers, AreRefusedWhereTheirWeightsWouldBeLost) {
  const auto fresh = [](const Tensor& x, Call&) { return Dense(2)(x); };
  EXPECT_TRUE(rejects([&] { make_layer<CallingLayer>(fresh)(Input({3})); }, {"first called", "member"}));

  const Dense late(3, {.name = "late"});
  Sequential model{Input({3}), Dense(3), make_layer<CallingLayer>([&](const Tensor& x, Call& call) {
                     return call.training() ? late(x) : x;
                   })};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  EXPECT_TRUE(rejects([&] { model.fit(Array::zeros({2, 3}), Array::zeros({2, 3})); }, {"\"late\"", "sublayers()"}));

  struct HalfListed : ResidualPair {
    std::vector<std::pair<std::string, Layer>> sublayers() const override { return {{"down", down}}; }
  };
  EXPECT_TRUE(rejects([] { make_layer<HalfListed>()(Input({5})); }, {"sublayers() does not list"}));
}

TEST(OpenLengths, SuitALayerThatTakesOnlySoManySteps) {
  Sequential model{Input({kAnySize, 4}), make_layer<LearnedOffsets>(4)};
  EXPECT_EQ(model.outputs()[0].shape(), Shape({kAnySize, kAnySize, 4}));
  EXPECT_EQ(model.predict(Array::zeros({2, 10, 4})), Array::full({2, 10, 4}, 1));
  EXPECT_TRUE(rejects([&] { model.predict(Array::zeros({2, 11, 4})); }, {"(2, 11, 4)", "(10, 4)"}));
}

TEST(OpenLengths, MayHaveToDivideOrToMatchAnother) {
  Sequential grouped{Input({kAnySize, 1}), Reshape({-1, 35})};
  EXPECT_EQ(grouped.predict(Array::zeros({2, 70, 1})).shape(), Shape({2, 2, 35}));
  const Input open({kAnySize, 2}), fixed({13, 2});
  EXPECT_EQ(Add()({open, fixed}).shape(), Shape({kAnySize, 13, 2}));
}

TEST(TypedInputs, RefuseFractionsThatTheyWouldCutOff) {
  Sequential model{Input({2}, {.dtype = DType::UInt8}), Dense(1)};
  const Array bytes = Array::full({3, 2}, 51, DType::UInt8);
  EXPECT_TRUE(rejects([&] { model.predict(bytes / 255); }, {"row 0", "0.2", "uint8"}));
  EXPECT_EQ(model.predict(bytes.astype(DType::Float32)), model.predict(bytes));
}

TEST(OpenLengths, ShowAsNoneInAnError) {
  EXPECT_TRUE(rejects([] { make_layer<LearnedOffsets>(3)(Input({kAnySize, 4})); }, {"(None, None, 4)", ", 3)"}));
}

TEST(OwnLoops, TrainAModelThatIsBuiltByTheirFirstStep) {
  const Sequential model{Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
  const SGD optimizer({.learning_rate = 0.25});
  const auto step = function([&](const Tensor& x) {
    const Weights weights = model.trainable_weights();
    optimizer.apply(value_and_grad([&] { return sum(square(model(x) - 2)); }, weights).gradients, weights);
  });
  step(ones({1, 1}));
  EXPECT_EQ(model.get_weights()[0].item(), 1);
}

TEST(OwnLoops, AreRefusedWhereTheyWouldTrainNothing) {
  const Sequential model{Dense(1)};
  const Weights none = model.trainable_weights();
  const auto step =
      function([&](const Tensor& x) { return value_and_grad([&] { return sum(model(x)); }, none).value; });
  EXPECT_TRUE(rejects([&] { step(ones({1, 2})); }, {"no variables", "Input"}));

  const auto too_early = [&](const Tensor& x) {
    const Tensor loss = sum(model(x));
    return value_and_grad([&] { return 2 * loss; }, model.trainable_weights()).value;
  };
  EXPECT_TRUE(rejects([&] { too_early(ones({1, 2})); }, {"computed earlier"}));
  EXPECT_TRUE(rejects([&] { function(too_early)(ones({1, 2})); }, {"computed earlier"}));
}

TEST(SeveralOutputs, AMetricSetsTheRuleOfItsOwnTargets) {
  const Input x({2});
  Model model({x}, {Dense(4)(x), Dense(2, {.kernel_initializer = "zeros"})(x)});
  const Loss any_targets = [](const Tensor&, const Tensor& p) { return 0 * sum(p, -1); };
  model.compile({.loss = {any_targets, "mae"}, .metrics = {Metric("sparse_categorical_accuracy").for_output(0)}});
  const auto loss_for = [&](double label) {
    const Arrays y{Array::full({3}, label, DType::Int32), Array::full({3, 2}, -7.5)};
    return model.evaluate(Array::zeros({3, 2}), y, {.verbose = 0})["loss"];
  };
  EXPECT_EQ(loss_for(3), 7.5);
  EXPECT_TRUE(rejects([&] { loss_for(4); }, {"y[0]", "label 4"}));
}

}  // namespace
}  // namespace kerata::test
