#include "kerata/predictor.h"

#include <barrier>
#include <limits>
#include <thread>

#include "kerata/layers.h"
#include "kerata/ops.h"
#include "kerata/reference_models.h"
#include "kerata/seed.h"
#include "serving/agree.h"
#include "support/allocations.h"
#include "support/locks.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::random_array;
using test::rejects;

Model table_model() { return reference_model("nonneg").model; }

Model image_model() {
  return Sequential{Input({8, 8, 3}),
                    Conv2D(32, 3, {.activation = "relu"}),
                    BatchNormalization(),
                    MaxPooling2D(),
                    Flatten(),
                    Dropout(0.5),
                    Dense(4)};
}

Model text_model() {
  return Sequential{Input({kAnySize}, {.dtype = DType::Int32}), Embedding(20, 6), LSTM(5), Dense(2)};
}

TEST(Predictor, GivesWhatTheModelDoesForAnyNumberOfRows) {
  for (Model model : {table_model(), image_model()}) {
    const Predictor predictor(model, {.batch_size = 12});
    const Array x = random_array(Shape{47} + predictor.inputs()[0].shape, 1), expected = model.predict(x);
    for (std::int64_t rows = 1; rows <= 47; ++rows) {
      EXPECT_TRUE(agree(predictor.predict(x.slice(47 - rows, 47)), expected.slice(47 - rows, 47))) << rows;
    }
    EXPECT_EQ(predictor.predict(x.slice(0, 0)).shape(), expected.shape().with(0, 0));
  }
}

TEST(Predictor, TakesIndicesAndAFixedLength) {
  Model model = text_model();
  const Predictor predictor(model, {.input_shapes = {{7}}});
  const Array x = test::random_labels({5, 7}, 2, 20);
  std::vector<float> y(10);
  predictor.predict(x.values<std::int32_t>(), y);
  EXPECT_TRUE(agree(Array({5, 2}, y), model.predict(x)));
  EXPECT_EQ(predictor.predict(x.astype(DType::Float32)), Array({5, 2}, y));

  EXPECT_TRUE(rejects([&] { predictor.predict(Array::full({1, 7}, 20)); }, {"row 0", "holds 20", "0 to 19"}));
  EXPECT_TRUE(rejects([&] { predictor.predict(Array::full({1, 7}, 1.5)); }, {"holds 1.5", "int32"}));
}

TEST(Predictor, HasSeveralInputsAndOutputs) {
  const Input a({3}), b({2});
  const Symbol hidden = Dense(4)(Concatenate()({a, b}));
  Model model({a, b}, {hidden, Dense(1)(hidden), b});
  const Predictor predictor(model);
  const Arrays x{random_array({3, 3}, 1), random_array({3, 2}, 2)};
  EXPECT_TRUE(agree(predictor.predict_all(x), model.predict_all(x)));

  std::vector<float> first(12), second(3), third(6);
  predictor.predict_all({x[0].values(), x[1].values()}, {first, second, third});
  EXPECT_EQ(Array({3, 1}, second), predictor.predict_all(x)[1]);
  EXPECT_TRUE(rejects([&] { predictor.predict(x); }, {"3 outputs", "predict_all"}));
  EXPECT_TRUE(rejects([&] { predictor.predict_all({x[0], x[1].slice(0, 2)}); }, {"input 1 has 4", "3 row(s)"}));
}

TEST(Predictor, KeepsItsWeightsWhileTheModelTrainsOnAndIsDropped) {
  const Array x = random_array({32, 57}, 1), y = random_array({32, 3}, 2);
  const test::TemporaryFolder folder;
  Model model = table_model();
  model.fit(x, y, {.verbose = 0});
  model.save(folder / "model.keras");
  const Predictor predictor(model);
  const Array before = predictor.predict(x);
  model.fit(x, y, {.epochs = 5, .verbose = 0});
  EXPECT_FALSE(agree(model.predict(x), before));
  model = {};
  EXPECT_EQ(predictor.predict(x), before);
  EXPECT_EQ(Predictor(folder / "model.keras").predict(x), before);
}

TEST(Predictor, AllocatesNothingFromTheFirstCallOn) {
  if (!test::allocations()) GTEST_SKIP() << "allocations are counted only with glibc's malloc";
  const std::vector<std::pair<Model, Array>> cases{{table_model(), random_array({45, 57}, 1)},
                                                   {image_model(), random_array({45, 8, 8, 3}, 2)},
                                                   {text_model(), test::random_labels({45, 7}, 3, 20)}};
  for (const auto& [model, x] : cases) {
    const Predictor predictor(model, {.input_shapes = {x.shape().slice(1)}});
    std::vector<float> y(45 * predictor.outputs()[0].shape.elements());
    std::thread([&] {
      const auto before = test::allocations();
      for (std::size_t rows = 1; rows <= 45; ++rows) {
        predictor.predict({x.bytes().first(x.bytes().size() / 45 * rows), x.dtype()},
                          std::span(y).first(y.size() / 45 * rows));
      }
      EXPECT_EQ(test::allocations(), before) << to_string(x.shape());
      predictor.predict(x);
      EXPECT_GT(test::allocations(), before);
    }).join();
  }
}

TEST(Predictor, AllocatesAndLocksNothingAtALengthThatItHasSeen) {
  if (!test::allocations()) GTEST_SKIP() << "allocations are counted only with glibc's malloc";
  const Predictor predictor(text_model(), {.kept_programs = 8});
  const std::vector<std::int32_t> tokens(100, 3);
  std::vector<float> y(2);
  const auto cost_of = [&](std::int64_t length) {
    const auto before = std::pair(test::allocations(), test::locks());
    predictor.predict(std::span(tokens).first(length), y, {length});
    return std::pair(test::allocations() != before.first, test::locks() != before.second);
  };
  for (std::int64_t length = 1; length <= 8; ++length) EXPECT_EQ(cost_of(length), std::pair(true, true)) << length;
  for (std::int64_t length = 1; length <= 8; ++length) EXPECT_EQ(cost_of(length), std::pair(false, false)) << length;
  cost_of(100);
  EXPECT_FALSE(cost_of(2).first);
  EXPECT_TRUE(cost_of(1).first) << "it was used longest ago, and so made room";
}

TEST(Predictor, SharesOneCallAmongThreads) {
  Model model = Sequential{Input({40, 40, 8}), Conv2D(48, 1, {.activation = "relu"}),
                           DepthwiseConv2D(3), Conv2D(32, 3),
                           Flatten(),          Dense(70)};
  const Predictor predictor(model, {.callers = 1, .threads = 3});
  std::vector<std::jthread> callers;
  for (const std::int64_t rows : {1, 2, 3, 13}) {
    const Array x = random_array({rows, 40, 40, 8}, rows), alone = predictor.predict(x);
    EXPECT_TRUE(agree(alone, model.predict(x))) << rows;
    callers.emplace_back([=] {
      for (int call = 0; call < 10; ++call) ASSERT_EQ(predictor.predict(x), alone);
    });
  }
}

TEST(Predictor, ReportsAnIndexThatAnotherThreadFinds) {
  const Input x({200}, {.dtype = DType::Int32});
  const Predictor predictor(Model(x, Dense(64)(Embedding(10, 64)(x * 2))), {.threads = 2});
  std::vector<std::int32_t> tokens(1600, 4);
  predictor.predict(Array({8, 200}, tokens));
  tokens.back() = 5;
  EXPECT_TRUE(rejects([&] { predictor.predict(Array({8, 200}, tokens)); }, {"10", "0 to 9"}));
}

TEST(Predictor, ServesMoreThreadsThanItWasPreparedFor) {
  constexpr int kThreads = 6;
  const Model model = Sequential{Input({12, 12, 4}), Conv2D(8, 3), DepthwiseConv2D(3), Flatten(), Dense(64), Dense(3)};
  const Predictor predictor(model, {.batch_size = 4, .callers = 1});
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    const Array x = random_array({10 + thread, 12, 12, 4}, thread);
    threads.emplace_back([&, x, expected = predictor.predict(x)] {
      start.arrive_and_wait();
      for (int call = 0; call < 200; ++call) ASSERT_EQ(predictor.predict(x), expected);
    });
  }
}

TEST(Predictor, RefusesBadCallsAndWritesNothing) {
  const Predictor predictor(table_model());
  std::vector<float> x(114), y(6, 7);
  const std::span<float> all(x);
  EXPECT_TRUE(rejects([&] { predictor.predict(all.first(100), y); }, {"input 0 has 100", "2 row(s) of 57"}));
  EXPECT_TRUE(rejects([&] { predictor.predict(all.first(57), y); }, {"output 0 has 6", "1 row(s) of 3"}));
  EXPECT_TRUE(rejects([&] { predictor.predict(std::vector<std::uint8_t>(114), y); }, {"float32", "uint8"}));
  EXPECT_TRUE(rejects([&] { predictor.predict(x, all.last(6)); }, {"overlaps"}));
  EXPECT_TRUE(rejects([&] { predictor.predict(Array::zeros({57})); }, {"(None, 57)"}));
  x[60] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(rejects([&] { predictor.predict(x, y); }, {"row 1", "nan"}));
  EXPECT_EQ(y, std::vector<float>(6, 7));
}

TEST(Predictor, RefusesWhatItCannotServe) {
  const Input x({3});
  EXPECT_TRUE(rejects([&] { Predictor(Model(x, Dropout(0.5)(x, {.training = true}))); }, {"training=true"}));
  EXPECT_TRUE(rejects([&] { Predictor(Sequential{Dense(1)}); }, {"Input"}));
  EXPECT_TRUE(rejects([&] { Predictor(table_model(), {.threads = -1}); }, {"threads"}));
  EXPECT_TRUE(rejects([&] { Predictor(table_model(), {.batch_size = 0}); }, {"batch_size"}));
  EXPECT_TRUE(rejects([&] { Predictor(table_model(), {.input_shapes = {{56}}}); }, {"57", "56"}));
}

TEST(TwoThreads, TrainTwoModelsAsEachWouldAlone) {
  const auto make = [](std::uint64_t seed) {
    set_random_seed(seed);
    Model model = Sequential{Input({12, 12, 3}), Conv2D(8, 3),  Conv2D(32, 3, {.activation = "relu"}),
                             Flatten(),          Dropout(0.25), Dense(64)};
    model.compile({.optimizer = "adam", .loss = "mse"});
    return model;
  };
  const Array x = random_array({256, 12, 12, 3}, 1), y = random_array({256, 64}, 2);
  const auto train = [&](Model model) { model.fit(x, y, {.batch_size = 64, .epochs = 5, .verbose = 0}); };
  const std::vector<Model> alone{make(1), make(2)}, together{make(1), make(2)};
  for (const Model& model : alone) train(model);
  {
    const std::jthread first(train, together[0]), second(train, together[1]);
  }
  for (std::size_t i = 0; i < 2; ++i) EXPECT_EQ(together[i].get_weights(), alone[i].get_weights());
  EXPECT_NE(alone[0].get_weights(), alone[1].get_weights());
}

}  // namespace
}  // namespace kerata
