#include "check/layers/families.h"
#include "kerata/layers.h"

namespace kerata::check {

std::vector<LayerCase> normalizing_layer_cases() {
  return {
      {"BatchNormalization", MAKE_LAYER(BatchNormalization()), {kImage}, {{7, 6, 4}}},
      {"BatchNormalizationMasked",
       MAKE_LAYER(BatchNormalization({.momentum = 0.5})),
       {kSequence, kStepMask},
       {{5, 4}},
       kMasked},
      {"BatchNormalizationPlain",
       MAKE_LAYER(BatchNormalization({.axis = 1, .center = false, .scale = false})),
       {kSequence},
       {{5, 4}}},
      {"BatchNormalizationFrozen", MAKE_LAYER(BatchNormalization({.trainable = false})), {kVector}, {{4}}},
      {"LayerNormalization", MAKE_LAYER(LayerNormalization()), {kSequence}, {{5, 4}}},
      {"LayerNormalizationOverTwoAxes", MAKE_LAYER(LayerNormalization({.axis = {3, 1}})), {kImage}, {{7, 6, 4}}},
      {.name = "BatchRenormalization",
       .make = MAKE_LAYER(BatchNormalization({.renorm = true, .renorm_clipping = {.rmax = 1.1, .dmax = 0.2}})),
       .inputs = {kSequence},
       .outputs = {{5, 4}},
       .stops_gradients = true},
      {"LayerNormalizationRmsScaling", MAKE_LAYER(LayerNormalization({.rms_scaling = true})), {kVector}, {{4}}},
      {"GroupNormalization", MAKE_LAYER(GroupNormalization({.groups = 2})), {kImage}, {{7, 6, 4}}},
      {"GroupNormalizationOfVectors", MAKE_LAYER(GroupNormalization({.groups = 2, .epsilon = 0.1})), {kVector}, {{4}}},
      {"InstanceNormalization", MAKE_LAYER(GroupNormalization({.groups = -1, .axis = 1})), {kSequence}, {{5, 4}}},
      {"UnitNormalization", MAKE_LAYER(UnitNormalization({.axis = {1, 2}})), {kSequence}, {{5, 4}}},
      {"RMSNormalization", MAKE_LAYER(RMSNormalization()), {kSequence}, {{5, 4}}},
      {.name = "SpectralNormalization",
       .make = MAKE_LAYER(SpectralNormalization(Dense(3), {.power_iterations = 2})),
       .inputs = {kSequence},
       .outputs = {{5, 3}},
       .stops_gradients = true},
      {"Normalization", MAKE_LAYER(Normalization()), {kSequence}, {{5, 4}}},
      {"NormalizationGiven",
       MAKE_LAYER(Normalization({.mean = {1, 2, 3}, .variance = {4, 5, 6}, .invert = true})),
       {kState},
       {{3}}},
      {"Rescaling", MAKE_LAYER(Rescaling(0.5, {.offset = -1})), {kVector}, {{4}}},
      {"RescalingByChannel", MAKE_LAYER(Rescaling({1, 2, 3})), {kState}, {{3}}},
  };
}

}  // namespace kerata::check
