#include "support/layer_cases.h"

#include "kerata/layers.h"
#include "nn/layers/operation.h"

namespace kerata::test {
namespace {

// Each test gets a layer of its own.
#define MAKE(...) []() -> Layer { return __VA_ARGS__; }

const CaseInput kVector{{4}}, kSequence{{5, 4}}, kImage{{7, 6, 4}}, kState{{3}};
const CaseInput kStepMask{{5}, DType::Bool};
const Arguments kMasked{.keywords = {"mask"}}, kBothMasked{.keywords = {"mask", "mask"}};

// `args` is JSON, in which "x" stands for an input.
Layer sample_operation(const std::string& class_name, const std::string& options, std::string args) {
  for (std::size_t at = 0; (at = args.find("\"x\"")) != std::string::npos;) {
    args.replace(at, 3, R"({"class_name": "__keras_tensor__"})");
  }
  return make_operation({"keras.src.ops.numpy", class_name, Config::parse(options), Config::parse(args).as_list()}, "");
}

std::vector<LayerCase> core_layer_cases() {
  return {
      {"Dense", MAKE(Dense(3, {.activation = "tanh"})), {kVector}, {{3}}},
      {"DenseOnSteps", MAKE(Dense(3, {.use_bias = false})), {kSequence}, {{5, 3}}},
      {"Embedding", MAKE(Embedding(5, 3, {.mask_zero = true})), {{{6}, DType::Int32}}, {{6, 3}}},
      {"Masking", MAKE(Masking(-1)), {kSequence}, {{5, 4}}},
      {"Identity", MAKE(Identity()), {kVector}, {{4}}},
      {"Activation", MAKE(Activation("sigmoid")), {kVector}, {{4}}},
      {"ReLU", MAKE(ReLU()), {kSequence}, {{5, 4}}},
      {"ReLUWithOptions",
       MAKE(ReLU({.max_value = 0.6, .negative_slope = 0.1, .threshold = 0.2})),
       {kSequence},
       {{5, 4}}},
      {"LeakyReLU", MAKE(LeakyReLU(0.2)), {kSequence}, {{5, 4}}},
      {"Softmax", MAKE(Softmax()), {kSequence}, {{5, 4}}},
      {"SoftmaxMaskedOverTwoAxes", MAKE(Softmax({.axis = {1, 2}})), {kSequence, kStepMask}, {{5, 4}}, kMasked},
      {"Flatten", MAKE(Flatten()), {kImage}, {{168}}},
      {"Reshape", MAKE(Reshape({2, -1})), {kSequence}, {{2, 10}}},
      {"Permute", MAKE(Permute({3, 1, 2})), {kImage}, {{4, 7, 6}}},
      {"ZeroPadding2D", MAKE(ZeroPadding2D({{1, 2}, {0, 4}})), {kImage}, {{10, 10, 4}}},
      {"UpSampling2D", MAKE(UpSampling2D({2, 3})), {kImage}, {{14, 18, 4}}},
      {"UpSampling2DBilinear", MAKE(UpSampling2D({3, 2}, {.interpolation = "bilinear"})), {kImage}, {{21, 12, 4}}},
      {"Add", MAKE(Add()), {kSequence, kVector, kSequence}, {{5, 4}}},
      {"Subtract", MAKE(Subtract()), {kSequence, {{5, 1}}}, {{5, 4}}},
      {"Multiply", MAKE(Multiply()), {kSequence, kSequence, kStepMask, kStepMask}, {{5, 4}}, kBothMasked},
      {"Average", MAKE(Average()), {kVector, kVector}, {{4}}},
      {"Maximum", MAKE(Maximum()), {kSequence, kSequence, kStepMask}, {{5, 4}}, kMasked},
      {"Minimum", MAKE(Minimum()), {kVector, kVector}, {{4}}},
      {"Concatenate", MAKE(Concatenate()), {kVector, kState}, {{7}}},
      {"ConcatenateSteps", MAKE(Concatenate({.axis = 1})), {kSequence, {{2, 4}}, kStepMask}, {{7, 4}}, kMasked},
      {"OperationWithNumber", MAKE(sample_operation("Subtract", "{}", R"([2, "x"])")), {kVector}, {{4}}},
      {"OperationOnList",
       MAKE(sample_operation("Stack", R"({"axis": 1})", R"([["x", "x"]])")),
       {kVector, kVector},
       {{2, 4}}},
      {"OperationIndexing",
       MAKE(sample_operation("GetItem", "{}", R"(["x", [{"class_name": "__ellipsis__"}, -1, null]])")),
       {kSequence},
       {{5, 1}}},
  };
}

std::vector<LayerCase> window_layer_cases() {
  return {
      {"Conv1D", MAKE(Conv1D(3, 2, {.strides = 2, .activation = "relu"})), {kSequence}, {{2, 3}}},
      {"Conv1DCausal",
       MAKE(Conv1D(2, 3, {.padding = "causal", .dilation_rate = 2, .groups = 2})),
       {kSequence},
       {{5, 2}}},
      {"Conv2D", MAKE(Conv2D(3, 3, {.activation = "relu"})), {kImage}, {{5, 4, 3}}},
      {"Conv2DStrided", MAKE(Conv2D(3, {3, 2}, {.strides = {2, 3}, .padding = "same"})), {kImage}, {{4, 2, 3}}},
      {"Conv2DGrouped",
       MAKE(Conv2D(6, 2, {.dilation_rate = {3, 2}, .groups = 2, .use_bias = false})),
       {kImage},
       {{4, 4, 6}}},
      {"DepthwiseConv2D", MAKE(DepthwiseConv2D(3, {.strides = 2, .padding = "same"})), {kImage}, {{4, 3, 4}}},
      {"DepthwiseConv2DMultiplied",
       MAKE(DepthwiseConv2D(2, {.depth_multiplier = 2, .dilation_rate = 2})),
       {kImage},
       {{5, 4, 8}}},
      {"SeparableConv2D", MAKE(SeparableConv2D(3, 3, {.depth_multiplier = 2})), {kImage}, {{5, 4, 3}}},
      {"Conv2DTranspose", MAKE(Conv2DTranspose(2, 3, {.strides = 2, .padding = "same"})), {kImage}, {{14, 12, 2}}},
      {"Conv2DTransposeWideStrides", MAKE(Conv2DTranspose(2, 2, {.strides = {3, 1}})), {kImage}, {{21, 7, 2}}},
      {"Conv2DTransposePadded",
       MAKE(Conv2DTranspose(2, 3, {.strides = 2, .output_padding = Size2D(1, 0)})),
       {kImage},
       {{16, 13, 2}}},
      {"Conv2DTransposeDilated", MAKE(Conv2DTranspose(2, 2, {.dilation_rate = 2})), {kImage}, {{9, 8, 2}}},
      {"MaxPooling1D", MAKE(MaxPooling1D()), {kSequence}, {{2, 4}}},
      {"MaxPooling2D", MAKE(MaxPooling2D(3, {.strides = 2, .padding = "same"})), {kImage}, {{4, 3, 4}}},
      {"AveragePooling1D", MAKE(AveragePooling1D(3, {.strides = 1, .padding = "same"})), {kSequence}, {{5, 4}}},
      {"AveragePooling2D", MAKE(AveragePooling2D({2, 3})), {kImage}, {{3, 2, 4}}},
      {"GlobalMaxPooling1D", MAKE(GlobalMaxPooling1D()), {kSequence}, {{4}}},
      {"GlobalMaxPooling2D", MAKE(GlobalMaxPooling2D({.keepdims = true})), {kImage}, {{1, 1, 4}}},
      {"GlobalAveragePooling1D", MAKE(GlobalAveragePooling1D()), {kSequence, kStepMask}, {{4}}, kMasked},
      {"GlobalAveragePooling2D", MAKE(GlobalAveragePooling2D()), {kImage}, {{4}}},
  };
}

std::vector<LayerCase> normalizing_layer_cases() {
  return {
      {"BatchNormalization", MAKE(BatchNormalization()), {kImage}, {{7, 6, 4}}},
      {"BatchNormalizationMasked",
       MAKE(BatchNormalization({.momentum = 0.5})),
       {kSequence, kStepMask},
       {{5, 4}},
       kMasked},
      {"BatchNormalizationPlain",
       MAKE(BatchNormalization({.axis = 1, .center = false, .scale = false})),
       {kSequence},
       {{5, 4}}},
      {"BatchNormalizationFrozen", MAKE(BatchNormalization({.trainable = false})), {kVector}, {{4}}},
      {"LayerNormalization", MAKE(LayerNormalization()), {kSequence}, {{5, 4}}},
      {"LayerNormalizationOverTwoAxes", MAKE(LayerNormalization({.axis = {3, 1}})), {kImage}, {{7, 6, 4}}},
      {"Normalization", MAKE(Normalization()), {kSequence}, {{5, 4}}},
      {"NormalizationGiven",
       MAKE(Normalization({.mean = {1, 2, 3}, .variance = {4, 5, 6}, .invert = true})),
       {kState},
       {{3}}},
      {"Rescaling", MAKE(Rescaling(0.5, {.offset = -1})), {kVector}, {{4}}},
      {"RescalingByChannel", MAKE(Rescaling({1, 2, 3})), {kState}, {{3}}},
  };
}

std::vector<LayerCase> sequence_layer_cases() {
  const Arguments two_states{.keywords = {"initial_state", "initial_state"}};
  return {
      {"SimpleRNN", MAKE(SimpleRNN(3)), {kSequence}, {{3}}},
      {"SimpleRNNBackwards",
       MAKE(SimpleRNN(3, {.return_sequences = true, .go_backwards = true})),
       {kSequence, kStepMask},
       {{5, 3}},
       kMasked},
      {"LSTM", MAKE(LSTM(3, {.dropout = 0.3})), {kSequence, kStepMask}, {{3}}, kMasked},
      {"LSTMWithStates",
       MAKE(LSTM(3, {.return_sequences = true, .return_state = true})),
       {kSequence, kState, kState},
       {{5, 3}, {3}, {3}},
       two_states},
      {"LSTMRecurrentDropout",
       MAKE(LSTM(3, {.use_bias = false, .dropout = 0.2, .recurrent_dropout = 0.3})),
       {kSequence},
       {{3}}},
      {"GRU", MAKE(GRU(3, {.return_sequences = true})), {kSequence, kStepMask}, {{5, 3}}, kMasked},
      {"GRUResetBefore", MAKE(GRU(3, {.recurrent_dropout = 0.3, .reset_after = false})), {kSequence}, {{3}}},
      {"Bidirectional",
       MAKE(Bidirectional(LSTM(3, {.return_sequences = true}))),
       {kSequence, kStepMask},
       {{5, 6}},
       kMasked},
      {"BidirectionalWithStates",
       MAKE(Bidirectional(GRU(3, {.return_state = true}), {.merge_mode = "mul"})),
       {kSequence, kState, kState},
       {{3}, {3}, {3}},
       two_states},
      {"BidirectionalUnmerged",
       MAKE(
           Bidirectional(GRU(3), {.merge_mode = std::nullopt, .backward_layer = SimpleRNN(2, {.go_backwards = true})})),
       {kSequence},
       {{3}, {2}}},
      {"MultiHeadAttention", MAKE(MultiHeadAttention(2, 3)), {kSequence, {{6, 3}}}, {{5, 4}}},
      {"MultiHeadAttentionCausal",
       MAKE(MultiHeadAttention(2, 3, {.dropout = 0.2, .sliding_window = 3, .use_gate = true})),
       {kSequence, kSequence, kStepMask},
       {{5, 4}},
       {.keywords = {"mask"}, .values = Config::Object{{"use_causal_mask", true}}}},
      {"MultiHeadAttentionScores",
       MAKE(MultiHeadAttention(2, 3, {.value_dim = 2, .use_bias = false, .output_shape = {2, 3}})),
       {kSequence, {{6, 3}}, {{6, 2}}, {{5, 6}, DType::Bool}},
       {{5, 2, 3}, {2, 5, 6}},
       {.keywords = {"key", "attention_mask"}, .values = Config::Object{{"return_attention_scores", true}}}},
      {"MultiHeadAttentionOverColumns",
       MAKE(MultiHeadAttention(2, 2, {.attention_axes = {2}})),
       {kImage, {{7, 3, 2}}},
       {{7, 6, 4}}},
  };
}

std::vector<LayerCase> random_layer_cases() {
  return {
      {"Dropout", MAKE(Dropout(0.3)), {kSequence}, {{5, 4}}},
      {"DropoutWithNoiseShape",
       MAKE(Dropout(0.3, {.noise_shape = {kAnySize, 1, 4}, .seed = 7})),
       {kSequence},
       {{5, 4}}},
      {"SpatialDropout1D", MAKE(SpatialDropout1D(0.3)), {kSequence}, {{5, 4}}},
      {"SpatialDropout2D", MAKE(SpatialDropout2D(0.3)), {kImage}, {{7, 6, 4}}},
      {"GaussianNoise", MAKE(GaussianNoise(0.3)), {kVector}, {{4}}},
      {"RandomFlip", MAKE(RandomFlip()), {kImage}, {{7, 6, 4}}},
      {"RandomTranslation", MAKE(RandomTranslation(0.3, {0, 0.5}, {.fill_mode = "wrap"})), {kImage}, {{7, 6, 4}}},
      {"RandomRotation", MAKE(RandomRotation(0.4)), {kImage}, {{7, 6, 4}}},
      {"RandomZoom",
       MAKE(RandomZoom(0.5, {.fill_mode = "constant", .interpolation = "nearest", .fill_value = 2})),
       {kImage},
       {{7, 6, 4}}},
      {"RandomZoomBothWays", MAKE(RandomZoom(0.5, {-0.2, 0.4}, {.fill_mode = "nearest"})), {kImage}, {{7, 6, 4}}},
  };
}

#undef MAKE

}  // namespace

const std::vector<LayerCase>& layer_cases() {
  static const std::vector<LayerCase> cases = [] {
    std::vector<LayerCase> all;
    for (const auto& group : {core_layer_cases(), window_layer_cases(), normalizing_layer_cases(),
                              sequence_layer_cases(), random_layer_cases()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return cases;
}

}  // namespace kerata::test
