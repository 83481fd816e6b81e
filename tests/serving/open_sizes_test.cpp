#include <thread>
#include "kerata/layers.h"
#include "kerata/ops.h"
#include "kerata/predictor.h"
#include "serving/agree.h"
#include "tensor/frozen/exported_model.h"

namespace kerata {
namespace {

using test::random_array;
using test::rejects;

tensor::OpenFunction opened(const std::function<Tensor(const Tensor&)>& body) {
  return tensor::freeze_with_open_sizes([&](const Tensors& x) { return Tensors{body(x[0])}; },
                                        {{DType::Float32, {kAnySize, kAnySize}}});
}

TEST(OpenSizes, ServeEveryLength) {
  Model model = Sequential{Input({kAnySize, 4}),     Conv1D(8, 3, {.strides = 2, .padding = "same"}),
                           BatchNormalization(),     LSTM(5, {.return_sequences = true}),
                           GlobalAveragePooling1D(), Dense(2)};
  const Predictor predictor(model, {.kept_programs = 4});
  EXPECT_EQ(predictor.inputs()[0].shape, Shape({kAnySize, 4}));
  for (std::int64_t length = 1; length <= 20; ++length) {
    const Array x = random_array({1 + length % 3, length, 4}, length);
    EXPECT_TRUE(agree(predictor.predict(x), model.predict(x))) << length;
  }
}

TEST(OpenSizes, ShapeTheOutputsAndAreChecked) {
  const Input a({kAnySize, 2}), b({kAnySize, 2});
  const Predictor predictor(Model({a, b}, Conv1D(3, 4)(a + b)));
  EXPECT_EQ(predictor.outputs()[0].shape, Shape({kAnySize, 3}));
  EXPECT_EQ(predictor.outputs({9})[0].shape, Shape({6, 3}));
  const std::vector<float> x(36, 1);
  std::vector<float> y(36);
  predictor.predict_all({x, x}, {y}, {9, 9});
  EXPECT_EQ(Array({2, 6, 3}, y), predictor.predict({Array({2, 9, 2}, x), Array({2, 9, 2}, x)}));
  EXPECT_TRUE(rejects([&] { predictor.predict_all({x, x}, {y}); }, {"2 open size(s)", "0 were given"}));
  EXPECT_TRUE(rejects([&] { predictor.predict_all({x, x}, {y}, {9, 6}); }, {"input 1", "6", "ties", "9"}));
  EXPECT_TRUE(rejects([&] { predictor.predict_all({x, x}, {y}, {0}); }, {"from 1 to"}));
  EXPECT_TRUE(rejects([&] { predictor.outputs({3}); }, {"(3", "window of 4"}));
}

TEST(OpenSizes, ServeThreadsAtOnceWhileTheModelTrains) {
  Model model = Sequential{Input({kAnySize, 3}), GRU(4), Dense(2)};
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Predictor predictor(model, {.callers = 2, .kept_programs = 4});
  Arrays x, expected;
  for (std::int64_t length = 1; length <= 12; ++length)
    expected.push_back(model.predict(x.emplace_back(random_array({3, length, 3}, length))));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::size_t call = 0; call < 24; ++call) {
        const std::size_t i = (call + 3 * thread) % x.size();
        ASSERT_TRUE(agree(predictor.predict(x[i]), expected[i]));
      }
    });
  }
  model.fit(x.back(), random_array({3, 2}, 0), {.epochs = 20, .verbose = 0});
}

TEST(OpenSizes, AreRefusedWhereTheModelDecidesByThem) {
  for (const std::int64_t threshold : {1, 2, 100, 250, 5000}) {
    const auto body = [&](const Tensor& x) { return x.shape()[1] > threshold ? x * 2 : x * 3; };
    EXPECT_TRUE(rejects([&] { opened(body); }, {"cannot stay open"})) << threshold;
  }
  EXPECT_TRUE(rejects([] { opened([](const Tensor& x) { return x.shape()[0] == 1 ? exp(x) : x; }); },
                      {"something else", "(1, "}));
  EXPECT_TRUE(
      rejects([] { opened([](const Tensor& x) { return x.shape()[1] % 2 == 0 ? exp(x) : x; }); }, {"other steps"}));
  EXPECT_TRUE(rejects([] { opened([](const Tensor& x) { return x + Tensor(random_array({x.shape()[1]}, 1)); }); },
                      {"outside the graph"}));
}

TEST(OpenSizes, AreRefusedWhereASliceIsClamped) {
  const auto first = [](const Tensor& x) { return mean(slice(x, 1, 0, std::min<std::int64_t>(x.shape()[1], 128)), 1); };
  const auto last = [](const Tensor& x) {
    return mean(slice(x, 1, std::max<std::int64_t>(x.shape()[1] - 32, 0), x.shape()[1]), 1);
  };
  EXPECT_TRUE(rejects([&] { opened(first); }, {"cannot stay open", "something else"}));
  EXPECT_TRUE(rejects([&] { opened(last); }, {"cannot stay open", "something else"}));
}

TEST(OpenSizes, EndWhereATableOfPositionsDoes) {
  for (const std::int64_t rows : {300, 777}) {
    const Tensor table = random_array({rows}, 1);
    const auto body = [&](const Tensor& x) { return x + take(table, iota({x.shape()[1]}, 0)); };
    EXPECT_EQ(opened(body).most[1], rows);
  }
}

}  // namespace

}  // namespace kerata
