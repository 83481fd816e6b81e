#include "formats/call_signature.h"
#include <algorithm>
#include <string_view>

namespace kerata::formats {
namespace {

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_model_class(const std::string& name) { return is_among(name, {"Sequential", "Functional", "Model"}); }

}  // namespace

bool is_recurrent(const std::string& class_name) {
  return is_among(class_name, {"SimpleRNN", "LSTM", "GRU", "RNN", "Bidirectional"}) ||
         class_name.starts_with("ConvLSTM");
}

bool spreads_inputs(const std::string& class_name) {
  return is_among(class_name, {"MultiHeadAttention", "GroupedQueryAttention"});
}

std::vector<std::string> later_parameters(const std::string& class_name) {
  if (spreads_inputs(class_name)) return {"value", "key", "query_mask", "value_mask", "key_mask", "attention_mask"};
  if (is_recurrent(class_name)) return {"initial_state", "mask"};
  if (is_among(class_name, {"Softmax", "GlobalAveragePooling1D", "Attention", "AdditiveAttention"})) return {"mask"};
  if (is_model_class(class_name) || is_among(class_name, {"BatchNormalization", "TimeDistributed"}))
    return {"training", "mask"};
  if (class_name == "ReversibleEmbedding") return {"reverse"};
  return {};
}

Config default_training(const std::string& class_name) {
  if (is_model_class(class_name) || spreads_inputs(class_name) ||
      is_among(class_name, {"BatchNormalization", "Bidirectional", "TimeDistributed"}))
    return {};
  return class_name.starts_with("Rand") ||
         is_among(class_name,
                  {"AugMix", "AutoContrast", "ContrastLimitedAdaptiveHistogramEqualization", "Mosaic", "CenterCrop",
                   "CutMix", "Equalization", "MixUp", "Pipeline", "Resizing", "Solarization"});
}

std::vector<std::string> refused_options(const std::string& class_name) {
  if (class_name.starts_with("SpatialDropout")) return {"trainable"};
  if (is_among(class_name, {"Discretization", "Pipeline"})) return {"trainable", "dtype"};
  if (class_name == "IntegerLookup") return {"dtype"};
  return {};
}

}  // namespace kerata::formats
