#include <sstream>

#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata {
namespace {

std::vector<std::string> layer_names(const Model& model) {
  std::vector<std::string> names;
  for (const Layer& layer : model.layers()) names.push_back(layer.name());
  return names;
}

TEST(Sequential, KnowsItsShapesFromAnInputAnInputShapeOrTheFirstData) {
  const Sequential listed{Input({4, 2}), Flatten(), Dense(3)};
  Sequential added;
  added.add(Flatten({.input_shape = {4, 2}}));
  added.add(Dense(3));
  Sequential deferred{Flatten(), Dense(3)};
  EXPECT_EQ(deferred.count_params(), 0);
  deferred.predict(Array::zeros({1, 4, 2}));
  for (const Model& model : std::vector<Model>{listed, added, deferred}) {
    EXPECT_EQ(model.count_params(), 27);
    EXPECT_EQ(model.outputs().at(0).shape(), (Shape{kAnySize, 3}));
  }
}

TEST(Model, InfersUnknownSizes) {
  EXPECT_EQ(Conv2D(5, 3)(Input({kAnySize, 10, 1})).shape(), (Shape{kAnySize, kAnySize, 8, 5}));
}

TEST(Model, ListsLayersInKerasOrderAndSharedWeightsOnce) {
  const Input left({2}, {.name = "left"});
  const Input right({2}, {.name = "right"});
  const Dense shared(2, {.name = "shared"});
  const Symbol deep = Dense(1, {.name = "deep"})(Dense(2, {.name = "middle"})(shared(right)));
  const Model model({left, right}, {Dense(1, {.name = "shallow"})(shared(left)), deep});
  EXPECT_EQ(layer_names(model), (std::vector<std::string>{"left", "right", "shared", "middle", "shallow", "deep"}));
  EXPECT_EQ(model.weights().size(), 8U);
}

TEST(Model, RefusesABrokenGraph) {
  const Input used({2}, {.name = "used"});
  EXPECT_TRUE(test::rejects([&] { Model(Input({2}), Dense(1)(used)); }, {"\"used\"", "not among"}));
  EXPECT_TRUE(test::rejects([&] { Model(used, Dense(1, {.name = "used"})(used)); }, {"two layers", "\"used\""}));
  EXPECT_TRUE(test::rejects([] { Sequential{Input({5}), Conv2D(1, 3, {.name = "eye"})}; }, {"\"eye\"", "(None, 5)"}));
  EXPECT_TRUE(test::rejects([] { Dense(0); }, {"Dense", "units"}));
  EXPECT_TRUE(test::rejects([] { Dense(1, {.activation = "rleu"}); }, {"rleu", "relu"}));
}

TEST(Model, SaysWhichAxisIsMissing) {
  EXPECT_TRUE(test::rejects([] { Sequential{Input({8, 8}), Conv2D(1, 3)}; }, {"(None, 8, 8)", "last axis of size 1"}));
  EXPECT_TRUE(test::rejects([] { Sequential{Input({2, 2, 1}), Conv2D(1, 3)}; }, {"3x3", "(None, 2, 2, 1)"}));
  Sequential model{Input({3, 2}), Flatten()};
  EXPECT_TRUE(test::rejects([&] { model.predict(Array::zeros({3, 2})); }, {"(None, 3, 2)", "a single sample"}));
}

TEST(Model, SetsAllWeightsOrNone) {
  Sequential model{Input({2}), Dense(1, {.name = "only"})};
  const Arrays weights{Array({2, 1}, {2, 3}), Array({1}, {1})};
  model.set_weights(weights);
  EXPECT_EQ(model.predict(Array({1, 2}, {10, 100})).item(), 321);
  EXPECT_TRUE(
      test::rejects([&] { model.set_weights({Array::zeros({2, 1}), Array::zeros({2})}); }, {"only/bias", "(2,)"}));
  EXPECT_EQ(model.get_weights(), weights);
}

TEST(Model, SummaryShowsShapesAndCounts) {
  std::ostringstream out;
  Sequential{Input({784}), Dense(512, {.name = "wide"}), Dense(10, {.trainable = false})}.summary(out);
  for (const char* part :
       {"wide (Dense)", "(None, 512)", "401,920", "Total params: 407,050", "Non-trainable params: 5,130"}) {
    EXPECT_NE(out.str().find(part), std::string::npos) << part << " is not in\n" << out.str();
  }
}

TEST(Model, TooLargeForMemoryIsRefusedBeforeAnythingIsAllocated) {
  Sequential model{Input({1}), Dense(4'000'000), Dense(4'000'000), Dense(1)};
  model.compile({.loss = "mse"});
  const Array row = Array::zeros({1, 1});
  EXPECT_TRUE(test::rejects([&] { model.fit(row, row, {.verbose = 0}); }, {"too large for memory", "TB"}));
}

TEST(Model, PredictsEachRowOnceAndInOrder) {
  Sequential model{Input({1}), Dense(1, {.kernel_initializer = "ones"})};
  for (const int rows : {1, 7, 33}) {
    const Array x = test::random_array({rows, 1}, rows);
    EXPECT_EQ(model.predict(x), x);
  }
  EXPECT_TRUE(test::rejects([&] { model.predict(Array::zeros({3, 2})); }, {"(None, 1)", "(None, 2)"}));
}

TEST(Model, TrainsInAHandWrittenLoopAsFitDoes) {
  const auto make = [] {
    set_random_seed(1);
    return Sequential{Input({3}), Dense(8, {.activation = "relu"}), Dropout(0.5), Dense(1)};
  };
  const Array x = test::random_array({6, 3}, 1);
  const Array y = test::random_array({6, 1}, 2);
  Model fitted = make();
  const Arrays initial = fitted.get_weights();
  fitted.compile({.optimizer = "sgd", .loss = "mse"});
  fitted.fit(x, y, {.epochs = 3, .verbose = 0, .shuffle = false});

  const Model model = make();
  const Optimizer optimizer = SGD();
  const auto step = function([&](const Tensor& inputs, const Tensor& targets) {
    const Weights weights = model.trainable_weights();
    const auto loss = [&] { return mean(square(model(inputs, {.training = true}) - targets)); };
    optimizer.apply(value_and_grad(loss, weights).gradients, weights);
  });
  for (int i = 0; i < 3; ++i) step(x, y);
  EXPECT_LT(
      test::relative_error(test::change(initial, model.get_weights()), test::change(initial, fitted.get_weights())),
      test::kChangeTolerance);
}

}  // namespace
}  // namespace kerata
