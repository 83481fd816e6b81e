#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

Layer layer_from(const std::string& class_name, const std::string& options) {
  Layer layer;
  from_config(Config::Object{{"class_name", class_name}, {"config", Config::parse(options)}}, layer);
  return layer;
}

TEST(LayerOptions, AreRefusedByNameWhenWrongOrUnsupported) {
  const std::vector<std::array<std::string, 3>> rows{
      {"Dense", R"({"units": 0})", "units must be at least 1, found 0"},
      {"Dense", R"({"units": 2, "lora_rank": -4})", "lora_rank"},
      {"Dense", R"({"units": 2, "quantization_config": {"mode": "int8"}})", "quantization_config"},
      {"Conv1D", R"({"filters": 2, "kernel_size": [3, 3]})", "kernel_size: expected a list of 1"},
      {"Conv2D", R"({"filters": 2, "kernel_size": 3, "data_format": "channels_middle"})", "channels_middle"},
      {"Conv2D", R"({"filters": 2, "kernel_size": 3, "padding": "causal"})", "one of valid, same"},
      {"Conv2D", R"({"filters": 3, "kernel_size": 3, "groups": 2})", "multiple of groups"},
      {"Conv2D", R"({"filters": 2, "kernel_size": 3, "strides": 2, "dilation_rate": 2})", "dilation_rate"},
      {"Conv2D", R"({"filters": 2, "kernel_size": 9000000000})", "kernel_size must be at most"},
      {"Conv2DTranspose", R"({"filters": 2, "kernel_size": 3, "output_padding": 1})", "output_padding"},
      {"MaxPooling2D", R"({"strides": [1, 0]})", "strides"},
      {"Flatten", R"({"data_format": "channels_middle"})", "channels_middle"},
      {"Dropout", R"({"rate": 1.5})", "rate must be from 0 to 1, found 1.5"},
      {"BatchNormalization", R"({"virtual_batch_size": 2})", "virtual_batch_size"},
      {"BatchNormalization", R"({"renorm": true, "renorm_clipping": {"rmin": 2, "rmax": 1}})", "at least rmin"},
      {"BatchNormalization", R"({"renorm": true, "renorm_clipping": {"dmin": 2}})", "dmin"},
      {"BatchNormalization", R"({"axis": [1, 2]})", "expected one axis"},
      {"LayerNormalization", R"({"axis": []})", "at least one axis"},
      {"GroupNormalization", R"({"groups": 0})", "groups"},
      {"SpectralNormalization", "{}", "layer"},
      {"Dot", R"({"axes": [1, 2, 3]})", "one axis or two"},
      {"ActivityRegularization", R"({"l1": -1})", "l1"},
      {"StochasticDepth", R"({"drop_path_rate": 1})", "drop_path_rate"},
      {"Normalization", R"({"mean": 1})", "both mean and variance"},
      {"Rescaling", R"({"scale": [[1, 2], [3]]})", "lists of one length"},
      {"LSTM", R"({"units": 2, "time_major": true})", "time_major"},
      {"GRU", R"({"units": 2, "time_major": true})", "time_major"},
      {"Bidirectional", R"({"layer": {"class_name": "Dense", "config": {"units": 2}}})", "an LSTM"},
      {"Bidirectional", R"({"layer": {"class_name": "GRU", "config": {"units": 2}}, "merge_mode": "max"})",
       "merge_mode"},
      {"MultiHeadAttention", R"({"num_heads": 2, "key_dim": 2, "activity_regularizer": "l2"})", "activity_regularizer"},
      {"Reshape", R"({"target_shape": [-1, -1]})", "-1 once"},
      {"Permute", R"({"dims": [0, 1]})", "from 1 to 2"},
      {"ZeroPadding2D", R"({"padding": [1, -1]})", "padding"},
      {"ZeroPadding2D", R"({"padding": [1, 2, 3]})", "two pairs"},
      {"UpSampling2D", R"({"interpolation": "area"})", "area"},
      {"ReLU", R"({"max_value": -1})", "max_value"},
      {"RandomFlip", R"({"mode": "diagonal"})", "diagonal"},
      {"RandomRotation", R"({"factor": 2})", "within -1 to 1"},
      {"RandomZoom", R"({"height_factor": 0.1, "fill_mode": "mirror"})", "mirror"},
  };
  for (const auto& row : rows) EXPECT_TRUE(rejects([&] { layer_from(row[0], row[1]); }, {row[0], row[2]})) << row[1];
}

TEST(LayerOptions, AreReadAsOlderVersionsOfKerasWroteThem) {
  // A class, its old options, and what one option is then written as.
  const std::vector<std::array<std::string, 4>> rows{
      {"BatchNormalization", R"({"axis": [3], "fused": true})", "axis", "3"},
      {"LeakyReLU", R"({"alpha": 0.25})", "negative_slope", "0.25"},
      {"ReLU", R"({"max_value": {"type": "ndarray", "value": 6.0}})", "max_value", "6"},
      {"ReLU", R"({"max_value": {"class_name": "__numpy__", "config": {"value": 6.0}}})", "max_value", "6"},
      {"GRU", R"({"units": 2, "implementation": 1})", "reset_after", "false"},
      {"GRU", R"({"units": 2, "implementation": 2, "reset_after": true})", "reset_after", "true"},
      {"GRU", R"({"units": 2})", "reset_after", "true"},
      {"MaxPooling2D", R"({"pool_size": [3, 2], "strides": null})", "strides", "[3, 2]"},
      {"ZeroPadding2D", R"({"padding": [1, 2]})", "padding", "[[1, 1], [2, 2]]"},
      {"SeparableConv2D", R"({"filters": 2, "kernel_size": 3, "groups": 1, "kernel_initializer": "zeros"})", "filters",
       "2"},
      {"Embedding", R"({"input_dim": 5, "output_dim": 2, "input_length": 7})", "input_dim", "5"},
      {"RandomRotation", R"({"factor": 0.5, "value_range": [0, 255]})", "factor", "[-0.5, 0.5]"},
  };
  for (const auto& [class_name, options, key, expected] : rows) {
    EXPECT_TRUE(to_config(layer_from(class_name, options)).at("config").at(key) == Config::parse(expected)) << options;
  }
}

TEST(LayerInputs, AreRefusedWithWhatWasExpectedAndFound) {
  struct Row {
    Layer layer;
    Shapes samples;
    std::string message;
  };
  const std::vector<Row> rows{
      {Dense(2), {{kAnySize}}, "known last axis"},
      {Conv2D(2, 3), {{8, 8}}, "4 axes"},
      {Conv2D(2, 3, {.dilation_rate = 2}), {{4, 8, 1}}, "at least 5x5"},
      {Conv2D(2, 3, {.groups = 2}), {{8, 8, 3}}, "found 3"},
      {MaxPooling1D(4), {{3, 1}}, "at least 4 steps"},
      {BatchNormalization({.axis = 0}), {{3}}, "the batch's"},
      {LayerNormalization({.axis = {1, -1}}), {{3}}, "twice"},
      {Dropout(0.5, {.noise_shape = {kAnySize, 2}}), {{3}}, "noise_shape"},
      {GroupNormalization({.groups = 2}), {{3}}, "multiple of groups"},
      {SpectralNormalization(ReLU()), {{3}}, "no kernel"},
      {PReLU(), {{kAnySize, 3}}, "shared_axes"},
      {PReLU({.shared_axes = {2}}), {{3}}, "from 1 to 1"},
      {Dot(1), {{3}, {4}}, "equal sizes"},
      {Dot(0), {{3}, {3}}, "the batch's"},
      {Reshape({4, -1}), {{2, 3}}, "6 elements"},
      {Add(), {{3}, {4}}, "equal or 1"},
      {Subtract(), {{3}, {3}, {3}}, "expected 2 inputs, found 3"},
      {Concatenate(), {{2, 3}, {4, 3}}, "differ only on axis -1"},
      {LSTM(2), {{3}}, "3 axes"},
      {LSTM(2), {{3, 4}, {2}}, "expected 2 tensors as initial_state, found 1"},
      {GRU(2), {{3, 4}, {5}}, "initial_state of shape"},
      {MultiHeadAttention(2, 2), {{3, 4}}, "2 or 3 inputs"},
      {MultiHeadAttention(2, 2), {{3, 4}, {5, 4}, {6, 4}}, "a key and a value"},
  };
  for (const Row& row : rows) {
    Symbols inputs;
    for (const Shape& sample : row.samples) inputs.push_back(Input(sample));
    EXPECT_TRUE(rejects([&] { row.layer.connect(inputs); }, {row.layer.name(), row.message}));
  }
}

TEST(LayerInputs, MustSuitTheWeightsMadeForTheFirst) {
  for (const Layer& layer :
       std::vector<Layer>{Dense(2), Conv1D(2, 1), BatchNormalization(), LayerNormalization(), GRU(2), PReLU(),
                          GroupNormalization({.groups = 1}), RMSNormalization()}) {
    layer(Input({5, 3}));
    EXPECT_TRUE(rejects([&] { layer(Input({5, 4})); }, {layer.name(), "3", "4"}));
  }
}

}  // namespace
}  // namespace kerata::test
