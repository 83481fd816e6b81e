#pragma once

#include "check/layers/layer_cases.h"

// Each test gets a layer of its own.
#define MAKE_LAYER(...) []() -> Layer { return __VA_ARGS__; }

namespace kerata::check {

inline const CaseInput kVector{{4}}, kSequence{{5, 4}}, kImage{{7, 6, 4}}, kState{{3}};
inline const CaseInput kStepMask{{5}, DType::Bool};
inline const Arguments kMasked{.keywords = {"mask"}}, kBothMasked{.keywords = {"mask", "mask"}};

std::vector<LayerCase> core_layer_cases();
std::vector<LayerCase> window_layer_cases();
std::vector<LayerCase> normalizing_layer_cases();
std::vector<LayerCase> sequence_layer_cases();
std::vector<LayerCase> random_layer_cases();
std::vector<LayerCase> encoding_layer_cases();
std::vector<LayerCase> image_layer_cases();

}  // namespace kerata::check
