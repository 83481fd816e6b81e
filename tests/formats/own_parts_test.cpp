// A user's classes and functions in files, and the parts of a model that a file cannot hold.

#include "data/zip.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/ops.h"
#include "kerata/optimizers.h"
#include "support/testing.h"

// Outside the namespace kerata, as a user's code is.
namespace users_code {
namespace {

class Tripling : public kerata::UnaryLayer {
  kerata::Tensor call(const kerata::Tensor& x, kerata::Call& /*call*/) const override { return 3 * x; }
};
const kerata::Registration<Tripling> tripling{"Minimum"};

class Negating : public kerata::UnaryLayer {
  kerata::Tensor call(const kerata::Tensor& x, kerata::Call& /*call*/) const override { return -x; }
};
const kerata::Registration<Negating> negating{"Lab>Minimum"};

class Halving : public kerata::ScheduleImpl {
  kerata::Tensor call(const kerata::Tensor& step) const override { return 0.1 / (step + 1); }
};

}  // namespace
}  // namespace users_code

namespace kerata {
namespace {

class OwnParts : public ::testing::Test {
 protected:
  // A model of one layer, as Keras 3 writes it unless `top` says otherwise.
  static Model with_layer(const std::string& layer, const std::string& top = "") {
    return model_from_json(R"({"class_name": "Sequential", )" + top + R"("config": {"layers": [
        {"class_name": "InputLayer", "config": {"batch_shape": [null, 2]}}, )" +
                           layer + "]}}");
  }
  static Model with_dense(const std::string& option) {
    return with_layer(R"({"class_name": "Dense", "config": {"units": 2, )" + option + "}}");
  }
  static Model with_settings(const std::string& settings, const std::string& version = "3.10.0") {
    return with_layer(R"({"class_name": "Dense", "config": {"units": 2}})",
                      R"("keras_version": ")" + version + R"(", "compile_config": {)" + settings + "}, ");
  }
  static std::string function(const std::string& module, const std::string& name) {
    return R"({"class_name": "function", "module": )" + module + R"(, "config": ")" + name + "\"}";
  }
  ::testing::AssertionResult refuses_to_fit(Model model, const std::vector<std::string>& parts) const {
    return test::rejects([&] { model.fit(x_, std::vector(model.outputs().size(), x_), {.verbose = 0}); }, parts);
  }
  Model reloaded(const Model& model) const {
    model.save(path_);
    return load_model(path_);
  }

  test::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "model.keras";
  test::CapturedLog log_;
  Array x_ = test::random_array({4, 2}, 1);
};

TEST_F(OwnParts, ALayerWithABuiltInsNameIsRefused) {
  for (const char* naming :
       {R"("class_name": "Softmax", "module": null, "registered_name": "Softmax")",
        R"("class_name": "Softmax", "module": "keras_cv.layers")", R"("class_name": "Lab>Softmax")"}) {
    EXPECT_TRUE(
        test::rejects([&] { with_layer("{" + std::string(naming) + R"(, "config": {}})"); }, {">Softmax", "own code"}));
  }
}

TEST_F(OwnParts, SoIsAPartOfALayer) {
  for (const auto& [option, name] :
       {std::pair("kernel_initializer", "Ones"), {"bias_regularizer", "L2"}, {"kernel_constraint", "NonNeg"}}) {
    const std::string part = R"(": {"module": "parts", "config": {}, "class_name": ")" + std::string(name) + "\"}";
    const std::string given = "\"" + std::string(option) + part;
    EXPECT_TRUE(test::rejects([&] { with_dense(given); }, {option, name, "own code"}));
  }
  for (const std::string& activation :
       {function("null", "relu"), function("\"builtins\"", "swish"), function("\"keras.ops\"", "gelu")}) {
    EXPECT_TRUE(test::rejects([&] { with_dense("\"activation\": " + activation); }, {"activation", "own code"}));
  }
  EXPECT_EQ(with_dense("\"activation\": " + function("\"keras.ops\"", "relu")).count_params(), 6);
}

TEST_F(OwnParts, ALossOrAnOptimizerWithABuiltInsNameDoesNotTrain) {
  for (const std::string& loss :
       {function("null", "huber"), function("\"builtins\"", "mse"), std::string("\"huber_loss\""),
        std::string(R"({"class_name": "Huber", "module": "mine", "config": {}})")}) {
    EXPECT_TRUE(refuses_to_fit(with_settings(R"("optimizer": "sgd", "loss": )" + loss), {"loss", "own code"})) << loss;
  }
  const std::string adamw = R"("loss": "mse", "optimizer": {"class_name": "Addons>AdamW", "config": {}})";
  EXPECT_TRUE(refuses_to_fit(with_settings(adamw, "2.8.0"), {"optimizer", "Addons>AdamW"}));
}

TEST_F(OwnParts, AMetricWithABuiltInsNameIsLeftOut) {
  const std::string metrics =
      R"(["recall", "mae", {"class_name": "MeanMetricWrapper", "config": {"name": "p", "fn": "precision"}}])";
  Model model = with_settings(R"("optimizer": "sgd", "loss": "mse", "metrics": )" + metrics, "2.6.0");
  EXPECT_EQ(model.evaluate(x_, x_, {.verbose = 0}).names(), (std::vector<std::string>{"loss", "mae"}));
  EXPECT_TRUE(log_.has("recall") && log_.has("precision")) << log_.text();
}

TEST_F(OwnParts, RegisteredNamesakesAndTheBuiltInEachComeBackAsThemselves) {
  const Input x({2});
  const Symbol tripled = make_layer<users_code::Tripling>()(x), negated = make_layer<users_code::Negating>()(x);
  const Array y = reloaded(Model(x, Minimum()({tripled, negated}))).predict(Array({1, 2}, std::vector{2.F, -1.F}));
  EXPECT_EQ(y.to_vector(), (std::vector{-2.F, -3.F}));
}

TEST_F(OwnParts, ARegisteredActivationStandsInForPythons) {
  register_activation("Lab>relu", [](const Tensor& x) { return 0 * x + 7; });
  const Model model = with_dense("\"activation\": " + function("null", "Lab>relu"));
  EXPECT_EQ(reloaded(model).predict(x_), Array::full({4, 2}, 7));
}

TEST_F(OwnParts, AnUnsavedLossAmongSeveralStopsTrainingUntilCompile) {
  const Input x({2});
  Model model(x, {Dense(2)(x), Dense(2)(x)});
  const Loss cubic = [](const Tensor& y, const Tensor& p) { return mean(abs(p - y) * square(p - y), -1); };
  model.compile({.optimizer = "sgd", .loss = {cubic, "mse"}});
  Model loaded = reloaded(reloaded(model));
  EXPECT_EQ(Config::parse(data::ZipReader(path_).read("config.json")).find("compile_config"), nullptr);  // Keras's key.
  EXPECT_TRUE(refuses_to_fit(loaded, {"loss", "cannot be saved", "compile"}));
  EXPECT_EQ(loaded.get_weights(), model.get_weights());
  loaded.compile({.optimizer = "sgd", .loss = {cubic, "mse"}});
  for (Model each : {model, loaded}) each.fit(x_, {x_, x_}, {.verbose = 0, .shuffle = false});
  EXPECT_EQ(loaded.get_weights(), model.get_weights());
}

TEST_F(OwnParts, AnUnsavedScheduleStopsTrainingButNotEvaluation) {
  Sequential model{Input({2}), Dense(2)};
  model.compile(
      {.optimizer = SGD({.learning_rate = Schedule(std::make_shared<users_code::Halving>())}), .loss = "mse"});
  Model loaded = reloaded(model);
  EXPECT_TRUE(refuses_to_fit(loaded, {"optimizer", "Halving", "compile"}));
  EXPECT_EQ(loaded.evaluate(x_, x_, {.verbose = 0})["loss"], model.evaluate(x_, x_, {.verbose = 0})["loss"]);
}

TEST_F(OwnParts, LossesThatFitNoOutputStopOnlyTraining) {
  Model model = with_settings(R"("optimizer": "sgd", "loss": {"elsewhere": "mse"})");
  EXPECT_EQ(model.predict(x_).shape(), x_.shape());
  EXPECT_TRUE(refuses_to_fit(model, {"no output elsewhere"}));
}

}  // namespace
}  // namespace kerata
