#include "check/layers/families.h"
#include "kerata/layers.h"
#include "nn/layers/operation.h"

namespace kerata::check {
namespace {

// `args` is JSON, in which "x" stands for an input.
Layer sample_operation(const std::string& class_name, const std::string& options, std::string args) {
  for (std::size_t at = 0; (at = args.find("\"x\"")) != std::string::npos;) {
    args.replace(at, 3, R"({"class_name": "__keras_tensor__"})");
  }
  return make_operation({"keras.src.ops.numpy", class_name, Config::parse(options), Config::parse(args).as_list()}, "");
}

// The layers inside keras.applications are known only to files.
Layer application_layer(const std::string& class_name, const std::string& options) {
  Layer layer;
  from_config(Config::Object{{"class_name", class_name}, {"config", Config::parse(options)}}, layer);
  return layer;
}

}  // namespace

std::vector<LayerCase> core_layer_cases() {
  return {
      {"Dense", MAKE_LAYER(Dense(3, {.activation = "tanh"})), {kVector}, {{3}}},
      {"DenseOnSteps", MAKE_LAYER(Dense(3, {.use_bias = false})), {kSequence}, {{5, 3}}},
      {"Embedding", MAKE_LAYER(Embedding(5, 3, {.mask_zero = true})), {{{6}, DType::Int32}}, {{6, 3}}},
      {"Masking", MAKE_LAYER(Masking(-1)), {kSequence}, {{5, 4}}},
      {"Identity", MAKE_LAYER(Identity()), {kVector}, {{4}}},
      {"Activation", MAKE_LAYER(Activation("sigmoid")), {kVector}, {{4}}},
      {"ReLU", MAKE_LAYER(ReLU()), {kSequence}, {{5, 4}}},
      {"ReLUWithOptions",
       MAKE_LAYER(ReLU({.max_value = 0.6, .negative_slope = 0.1, .threshold = 0.2})),
       {kSequence},
       {{5, 4}}},
      {"LeakyReLU", MAKE_LAYER(LeakyReLU(0.2)), {kSequence}, {{5, 4}}},
      {"ELU", MAKE_LAYER(ELU(0.7)), {kSequence}, {{5, 4}}},
      {"PReLU", MAKE_LAYER(PReLU({.alpha_initializer = "ones"})), {kVector}, {{4}}},
      {"PReLUShared", MAKE_LAYER(PReLU({.shared_axes = {1}})), {kSequence}, {{5, 4}}},
      {"ActivityRegularization", MAKE_LAYER(ActivityRegularization({.l1 = 0.1, .l2 = 0.2})), {kVector}, {{4}}},
      {"Softmax", MAKE_LAYER(Softmax()), {kSequence}, {{5, 4}}},
      {"SoftmaxMaskedOverTwoAxes", MAKE_LAYER(Softmax({.axis = {1, 2}})), {kSequence, kStepMask}, {{5, 4}}, kMasked},
      {"Flatten", MAKE_LAYER(Flatten()), {kImage}, {{168}}},
      {"Reshape", MAKE_LAYER(Reshape({2, -1})), {kSequence}, {{2, 10}}},
      {"Permute", MAKE_LAYER(Permute({3, 1, 2})), {kImage}, {{4, 7, 6}}},
      {"ZeroPadding2D", MAKE_LAYER(ZeroPadding2D({{1, 2}, {0, 4}})), {kImage}, {{10, 10, 4}}},
      {"UpSampling2D", MAKE_LAYER(UpSampling2D({2, 3})), {kImage}, {{14, 18, 4}}},
      {"UpSampling2DBilinear",
       MAKE_LAYER(UpSampling2D({3, 2}, {.interpolation = "bilinear"})),
       {kImage},
       {{21, 12, 4}}},
      {"Add", MAKE_LAYER(Add()), {kSequence, kVector, kSequence}, {{5, 4}}},
      {"Subtract", MAKE_LAYER(Subtract()), {kSequence, {{5, 1}}}, {{5, 4}}},
      {"Multiply", MAKE_LAYER(Multiply()), {kSequence, kSequence, kStepMask, kStepMask}, {{5, 4}}, kBothMasked},
      {"Average", MAKE_LAYER(Average()), {kVector, kVector}, {{4}}},
      {"Maximum", MAKE_LAYER(Maximum()), {kSequence, kSequence, kStepMask}, {{5, 4}}, kMasked},
      {"Minimum", MAKE_LAYER(Minimum()), {kVector, kVector}, {{4}}},
      {"Concatenate", MAKE_LAYER(Concatenate()), {kVector, kState}, {{7}}},
      {"ConcatenateSteps", MAKE_LAYER(Concatenate({.axis = 1})), {kSequence, {{2, 4}}, kStepMask}, {{7, 4}}, kMasked},
      {"Dot", MAKE_LAYER(Dot(-1, {.normalize = true})), {kVector, kVector}, {{1}}},
      {"DotOfTwoAxes", MAKE_LAYER(Dot({2, 3})), {kSequence, kImage}, {{5, 7, 6}}},
      {"LayerScale",
       MAKE_LAYER(application_layer("LayerScale", R"({"init_values": 0.5, "projection_dim": 4})")),
       {kSequence},
       {{5, 4}}},
      {"StochasticDepth",
       MAKE_LAYER(application_layer("StochasticDepth", R"({"drop_path_rate": 0.3})")),
       {kSequence},
       {{5, 4}}},
      {"CustomScaleLayer",
       MAKE_LAYER(application_layer("CustomScaleLayer", R"({"scale": 0.2})")),
       {kVector, kVector},
       {{4}}},
      {"OperationWithNumber", MAKE_LAYER(sample_operation("Subtract", "{}", R"([2, "x"])")), {kVector}, {{4}}},
      {"OperationOnList",
       MAKE_LAYER(sample_operation("Stack", R"({"axis": 1})", R"([["x", "x"]])")),
       {kVector, kVector},
       {{2, 4}}},
      {"OperationIndexing",
       MAKE_LAYER(sample_operation("GetItem", "{}", R"(["x", [{"class_name": "__ellipsis__"}, -1, null]])")),
       {kSequence},
       {{5, 1}}},
  };
}

}  // namespace kerata::check
