#include "cli/raw_inputs.h"

#include <algorithm>
#include <set>

#include "kerata/ops.h"

namespace kerata::cli {
namespace {

// What becomes of raw values in a layer.
enum class RawFate { StayRaw, AreTakenCareOf, AreUsed };

// The class of a layer, or of the function of keras.ops that it stands for.
std::string kind_of_layer(const Layer& layer) {
  if (layer.class_name() != "Operation") return layer.class_name();
  return to_config(layer).at("config").at("function").as_string();
}

bool keeps_the_range(const std::string& kind) {
  static const std::set<std::string> kKinds{"Cast",    "ExpandDims", "Flatten",       "Identity",
                                            "Permute", "Reshape",    "Squeeze",       "Transpose",
                                            "Add",     "Subtract",   "ZeroPadding1D", "ZeroPadding2D"};
  return kKinds.contains(kind) || kind.starts_with("Random");
}

// The least factor that an elementwise layer multiplies by. Rescaling(2, -1) and the statistics of data in 0..1 give
// one above 1: such a layer is meant for inputs that were scaled before.
double least_gain(const Connection& use) {
  std::vector<std::int64_t> sizes = use.inputs[0].shape().sizes();
  std::ranges::replace(sizes, kAnySize, 1);
  constexpr double kSpan = 255;
  const Tensor gains = abs(use.layer(full(Shape(sizes), kSpan)) - use.layer(zeros(Shape(sizes)))) / kSpan;
  return std::ranges::min(gains.to_array().to_vector());
}

enum class Certainty { Likely, Certain };

RawFate fate_in_model(const Model& model, Certainty certainty);

RawFate fate_in_layer(const Connection& use, Certainty certainty) {
  if (use.inputs.size() != 1) return RawFate::AreUsed;
  if (const auto nested = Model::from_layer(use.layer)) return fate_in_model(*nested, certainty);
  if (use.layer.impl().index_range()) return RawFate::AreTakenCareOf;
  const std::string kind = kind_of_layer(use.layer);
  if (keeps_the_range(kind)) return RawFate::StayRaw;
  // Plain arithmetic has many purposes, so it must come near to 1/255.
  constexpr double kMostGainOfLayer = 0.5, kMostGainOfArithmetic = 0.01;
  const bool is_layer = kind == "Rescaling" || kind == "Normalization";
  if (certainty == Certainty::Certain && kind == "Normalization") return RawFate::AreUsed;
  if (!is_layer && kind != "Divide" && kind != "TrueDivide" && kind != "Multiply") return RawFate::AreUsed;
  const double most = is_layer && certainty == Certainty::Likely ? kMostGainOfLayer : kMostGainOfArithmetic;
  return least_gain(use) <= most ? RawFate::AreTakenCareOf : RawFate::AreUsed;
}

RawFate fate_in_model(const Model& model, Certainty certainty) {
  if (!is_float(model.inputs().at(0).dtype())) return RawFate::AreTakenCareOf;
  std::set<const Connection*> raw{&model.inputs()[0].source()};
  const auto is_raw = [&](const Symbol& symbol) { return raw.contains(&symbol.source()); };
  for (const Connection* use : model.connections()) {
    if (std::ranges::none_of(use->inputs, is_raw)) continue;
    const RawFate fate = fate_in_layer(*use, certainty);
    if (fate == RawFate::AreUsed) return fate;
    if (fate == RawFate::StayRaw) raw.insert(use);
  }
  return std::ranges::any_of(model.outputs(), is_raw) ? RawFate::StayRaw : RawFate::AreTakenCareOf;
}

}  // namespace

bool takes_raw_inputs(const Model& model) { return fate_in_model(model, Certainty::Likely) == RawFate::AreTakenCareOf; }

bool scales_bytes_itself(const Model& model) {
  return fate_in_model(model, Certainty::Certain) == RawFate::AreTakenCareOf;
}

}  // namespace kerata::cli
