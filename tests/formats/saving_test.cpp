#include <sys/resource.h>

#include <csignal>
#include <limits>
#include <thread>

#include "core/file.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/ops.h"
#include "kerata/optimizers.h"
#include "kerata/seed.h"
#include "support/testing.h"

namespace kerata {
namespace {

class SavedGain : public UnaryLayer {
 public:
  explicit SavedGain(double offset = 0) : offset_(offset) {}
  void describe_options(Fields& fields) override { fields("offset", offset_); }
  void build(const Shape& input) override { gain_ = add_weight("gain", {input[-1]}); }
  Tensor call(const Tensor& x, Call& /*call*/) const override { return x * gain_ + offset_; }

 private:
  double offset_;
  Weight gain_;
};
const Registration<SavedGain> saved_gain_registration{"SavedGain"};

class NamelessLayer : public UnaryLayer {
  Tensor call(const Tensor& x, Call& /*call*/) const override { return x; }
};

class Saving : public ::testing::Test {
 protected:
  static Model classifier() {
    set_random_seed(1);
    reset_layer_names();
    Sequential model{Input({4}), Dense(8, {.activation = "tanh"}), Dropout(0.5), Dense(3, {.activation = "softmax"})};
    model.compile({.optimizer = Adam({.learning_rate = 0.01}),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"}});
    return model;
  }
  void five_steps(Model& model) const { model.fit(x_, y_, {.batch_size = 4, .verbose = 0, .shuffle = false}); }
  Model reloaded(const Model& model) const {
    model.save(path_);
    return load_model(path_);
  }
  std::ptrdiff_t count_files() const { return std::distance(std::filesystem::directory_iterator(folder_.path()), {}); }

  test::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "model.keras";
  Array x_ = test::random_array({20, 4}, 1), y_ = test::random_labels({20}, 2, 3);
};

TEST_F(Saving, FiveStepsOfAdamWithDropoutThenSaveLoadAndFiveMoreEqualTen) {
  Model unbroken = classifier(), first = classifier();
  five_steps(unbroken);
  five_steps(unbroken);
  five_steps(first);
  set_random_seed(2);
  Model second = reloaded(first);
  five_steps(second);
  EXPECT_EQ(second.get_weights(), unbroken.get_weights());
  EXPECT_EQ(second.optimizer().iterations().to_array().item(), 10);
}

TEST_F(Saving, AccuracyStillTakesTheFormThatSuitsTheLabels) {
  const std::tuple<const char*, int, Array, const char*> forms[] = {
      {"sparse_categorical_crossentropy", 3, y_, "sparse_categorical_accuracy"},
      {"categorical_crossentropy", 3, to_categorical(y_), "categorical_accuracy"},
      {"binary_crossentropy", 1, test::random_labels({20, 1}, 3, 2), "binary_accuracy"}};
  for (const auto& [loss, units, y, form] : forms) {
    set_random_seed(1);
    Sequential model{Input({4}), Dense(units, {.activation = units == 1 ? "sigmoid" : "softmax"})};
    model.compile({.loss = loss, .metrics = {"accuracy", form}});
    const Logs before = model.evaluate(x_, y, {.verbose = 0}), after = reloaded(model).evaluate(x_, y, {.verbose = 0});
    EXPECT_GT(before[form], 0);
    EXPECT_EQ(after["accuracy"], before[form]);
  }
}

TEST_F(Saving, EqualModelsGiveEqualBytes) {
  classifier().save(path_);
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));  // HDF5 would stamp its objects to the second.
  classifier().save(folder_ / "twin.keras");
  EXPECT_TRUE(read_file(path_) == read_file(folder_ / "twin.keras"));
}

TEST_F(Saving, NanWeightsNeverReplaceAFile) {
  Model model = classifier();
  model.save(path_);
  model.save_weights(folder_ / "model.weights.h5");
  const std::string whole = read_file(path_), weights = read_file(folder_ / "model.weights.h5");
  model.weights().back().assign(Array::full({3}, std::numeric_limits<double>::quiet_NaN()));
  EXPECT_THROW(model.save(path_), Error);
  EXPECT_THROW(model.save_weights(folder_ / "model.weights.h5"), Error);
  EXPECT_TRUE(read_file(path_) == whole && read_file(folder_ / "model.weights.h5") == weights);
  EXPECT_EQ(count_files(), 2);
}

// A limit on the size of files stands for a full disk, and its signal for being killed in the middle of a write.
TEST_F(Saving, TheLastFileOutlivesAKillOrAFullDisk) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const Model model = classifier();
  const auto save = [&](const std::filesystem::path& path) {
    path == path_ ? model.save(path) : model.save_weights(path);
  };
  const auto save_within = [&](const std::filesystem::path& path, rlim_t bytes, void (*on_limit)(int)) {
    const rlimit limit{bytes, bytes}, no_core{0, 0};
    setrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGXFSZ, on_limit);
    try {
      save(path);
    } catch (const Error& error) {
      const std::string message = error.what();
      std::_Exit(message.find(path) != std::string::npos && message.find("File too large") != std::string::npos ? 1
                                                                                                                : 2);
    }
  };
  for (const std::filesystem::path& path : {path_, folder_ / "model.weights.h5"}) {
    save(path);
    const std::string last = read_file(path);
    const std::ptrdiff_t files = count_files();
    for (rlim_t bytes = 0; bytes < last.size(); bytes += last.size() / 12 - 1) {
      EXPECT_EXIT(save_within(path, bytes, SIG_IGN), ::testing::ExitedWithCode(1), "") << bytes;
    }
    EXPECT_EQ(count_files(), files);
    for (const rlim_t bytes : {last.size() / 4, last.size() - 100}) {
      EXPECT_EXIT(save_within(path, bytes, SIG_DFL), ::testing::KilledBySignal(SIGXFSZ), "");
    }
    EXPECT_TRUE(read_file(path) == last);
    if (ScratchFile(folder_.path()).path().parent_path() != folder_.path()) {  // It can go without a name here.
      EXPECT_EQ(count_files(), files);
    }
  }
}

TEST_F(Saving, ARegisteredLayerComesBackWithItsOptionsAndWeights) {
  Sequential model{Input({4}), make_layer<SavedGain>(2.0)};
  EXPECT_EQ(reloaded(model).predict(x_), model.predict(x_));
}

TEST_F(Saving, UnregisteredLayersAndActivationsAreRefusedByName) {
  const Sequential model{Input({4}), make_layer<NamelessLayer>(),
                         Dense(2, {.activation = [](const Tensor& x) { return x; }, .name = "odd"})};
  EXPECT_TRUE(test::rejects([&] { model.save(path_); }, {"NamelessLayer", "odd", "activation"}));
  EXPECT_EQ(count_files(), 0);
}

TEST_F(Saving, LambdasAreLeftOutWithAWarning) {
  const auto gap = [](const Tensor& y_true, const Tensor& y_pred) { return mean(abs(y_true - y_pred), -1); };
  Sequential model{Input({4}), Dense(4)};
  model.compile({.optimizer = "adam", .loss = gap, .metrics = {Metric("gap", gap), "mse"}});
  const test::CapturedLog log;
  Model loaded = reloaded(model);
  EXPECT_TRUE(log.has("without its loss") && log.has("without its metric gap")) << log.text();
  EXPECT_EQ(loaded.compile_options()->metrics.size(), 1U);
  EXPECT_EQ(loaded.predict(x_), model.predict(x_));
  EXPECT_TRUE(test::rejects([&] { loaded.fit(x_, x_); }, {"loss", "cannot be saved"}));
}

TEST_F(Saving, ALayerThatModelsShareStaysOneLayer) {
  const Dense shared(4);
  const Input x({4});
  Model model(x, Sequential{shared, shared}(Sequential{Input({4}), Dense(4), shared}(x)));
  Model loaded = reloaded(model);
  EXPECT_EQ(loaded.count_params(), 40);
  EXPECT_EQ(loaded.predict(x_), model.predict(x_));
}

TEST_F(Saving, TheOptimizersStateFollowsTheWeightsThatStillTrain) {
  Model model = classifier();
  five_steps(model);
  model.layers().front().set_trainable(false);
  Model loaded = reloaded(model);
  five_steps(model);
  five_steps(loaded);
  EXPECT_EQ(loaded.get_weights(), model.get_weights());
}

TEST_F(Saving, ASequentialWithNoInputStaysOpen) {
  Sequential model{Dense(3)};
  model.compile({.loss = "sparse_categorical_crossentropy"});
  Model loaded = reloaded(model);
  EXPECT_TRUE(test::rejects([&] { loaded.load_weights(path_); }, {"no weights yet"}));
  five_steps(loaded);
  EXPECT_EQ(loaded.count_params(), 15);
}

TEST_F(Saving, JsonAndWeightsMakeTheSameModel) {
  const Input x({4});
  Model model(x, Dense(2)(Dropout(0.5)(BatchNormalization()(x, {.training = false}))));
  model.save_weights(folder_ / "model.weights.h5");
  model.save(path_);
  for (const auto& weights : {folder_ / "model.weights.h5", path_}) {
    Model twin = model_from_json(model.to_json());
    EXPECT_EQ(twin.to_json(), model.to_json());
    twin.load_weights(weights);
    EXPECT_EQ(twin.get_weights(), model.get_weights());
  }
}

TEST_F(Saving, InputsAndOutputsInADictStayInOne) {
  const Input first({4}, {.name = "first"}), second({4}, {.name = "second"});
  Config config = Config::parse(Model({first, second}, Subtract({.name = "gap"})({first, second})).to_json());
  const Config inputs = Config::parse(R"({"z": ["first", 0, 0], "a": ["second", 0, 0]})");
  const Config outputs = Config::parse(R"({"result": ["gap", 0, 0]})");
  config.set("config", Config(config.at("config")).set("input_layers", inputs).set("output_layers", outputs));
  Model model = reloaded(model_from_json(config.dump()));
  EXPECT_EQ(model.predict({Array::zeros({20, 4}), x_}), x_);
  EXPECT_EQ(Config::parse(model.to_json()).at("config").at("input_layers"), inputs);
  EXPECT_EQ(Config::parse(model.to_json()).at("config").at("output_layers"), outputs);
}

TEST_F(Saving, WeightsThatDoNotAllFitChangeNothing) {
  classifier().save(path_);
  Sequential other{Input({4}), Dense(8), Dense(5, {.name = "head"})};
  const Arrays before = other.get_weights();
  EXPECT_TRUE(
      test::rejects([&] { other.load_weights(path_); }, {"layers/dense_1/vars/0", "(8, 3)", "head/kernel", "(8, 5)"}));
  EXPECT_EQ(other.get_weights(), before);
}

TEST_F(Saving, AWrongPlaceOrNameIsRefused) {
  EXPECT_TRUE(test::rejects([&] { classifier().save(folder_ / "model.h5"); }, {"model.h5", ".keras"}));
  EXPECT_TRUE(test::rejects([&] { classifier().save_weights(folder_ / "model.h5"); }, {".weights.h5"}));
  EXPECT_TRUE(test::rejects([&] { classifier().save(folder_ / "absent" / "model.keras"); }, {"absent"}));
}

TEST_F(Saving, ThreadsSaveAndLoadAtOnce) {
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 4; ++i) {
    threads.emplace_back([path = folder_ / (std::to_string(i) + ".keras"), i] {
      const Sequential model{Input({4}), Dense(i)};
      for (int round = 0; round < 5; ++round) {
        model.save(path);
        EXPECT_EQ(load_model(path).get_weights(), model.get_weights());
      }
    });
  }
}

}  // namespace
}  // namespace kerata
