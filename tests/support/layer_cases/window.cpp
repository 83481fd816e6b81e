#include "kerata/layers.h"
#include "support/layer_cases/families.h"

namespace kerata::test {

std::vector<LayerCase> window_layer_cases() {
  return {
      {"Conv1D", MAKE_LAYER(Conv1D(3, 2, {.strides = 2, .activation = "relu"})), {kSequence}, {{2, 3}}},
      {"Conv1DCausal",
       MAKE_LAYER(Conv1D(2, 3, {.padding = "causal", .dilation_rate = 2, .groups = 2})),
       {kSequence},
       {{5, 2}}},
      {"Conv2D", MAKE_LAYER(Conv2D(3, 3, {.activation = "relu"})), {kImage}, {{5, 4, 3}}},
      {"Conv2DStrided", MAKE_LAYER(Conv2D(3, {3, 2}, {.strides = {2, 3}, .padding = "same"})), {kImage}, {{4, 2, 3}}},
      {"Conv2DGrouped",
       MAKE_LAYER(Conv2D(6, 2, {.dilation_rate = {3, 2}, .groups = 2, .use_bias = false})),
       {kImage},
       {{4, 4, 6}}},
      {"DepthwiseConv2D", MAKE_LAYER(DepthwiseConv2D(3, {.strides = 2, .padding = "same"})), {kImage}, {{4, 3, 4}}},
      {"DepthwiseConv2DMultiplied",
       MAKE_LAYER(DepthwiseConv2D(2, {.depth_multiplier = 2, .dilation_rate = 2})),
       {kImage},
       {{5, 4, 8}}},
      {"SeparableConv2D", MAKE_LAYER(SeparableConv2D(3, 3, {.depth_multiplier = 2})), {kImage}, {{5, 4, 3}}},
      {"Conv2DTranspose",
       MAKE_LAYER(Conv2DTranspose(2, 3, {.strides = 2, .padding = "same"})),
       {kImage},
       {{14, 12, 2}}},
      {"Conv2DTransposeWideStrides", MAKE_LAYER(Conv2DTranspose(2, 2, {.strides = {3, 1}})), {kImage}, {{21, 7, 2}}},
      {"Conv2DTransposePadded",
       MAKE_LAYER(Conv2DTranspose(2, 3, {.strides = 2, .output_padding = Size2D(1, 0)})),
       {kImage},
       {{16, 13, 2}}},
      {"Conv2DTransposeDilated", MAKE_LAYER(Conv2DTranspose(2, 2, {.dilation_rate = 2})), {kImage}, {{9, 8, 2}}},
      {"MaxPooling1D", MAKE_LAYER(MaxPooling1D()), {kSequence}, {{2, 4}}},
      {"MaxPooling2D", MAKE_LAYER(MaxPooling2D(3, {.strides = 2, .padding = "same"})), {kImage}, {{4, 3, 4}}},
      {"AveragePooling1D", MAKE_LAYER(AveragePooling1D(3, {.strides = 1, .padding = "same"})), {kSequence}, {{5, 4}}},
      {"AveragePooling2D", MAKE_LAYER(AveragePooling2D({2, 3})), {kImage}, {{3, 2, 4}}},
      {"GlobalMaxPooling1D", MAKE_LAYER(GlobalMaxPooling1D()), {kSequence}, {{4}}},
      {"GlobalMaxPooling2D", MAKE_LAYER(GlobalMaxPooling2D({.keepdims = true})), {kImage}, {{1, 1, 4}}},
      {"GlobalAveragePooling1D", MAKE_LAYER(GlobalAveragePooling1D()), {kSequence, kStepMask}, {{4}}, kMasked},
      {"GlobalAveragePooling2D", MAKE_LAYER(GlobalAveragePooling2D()), {kImage}, {{4}}},
  };
}

}  // namespace kerata::test
