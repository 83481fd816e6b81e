#include "check/layers/families.h"
#include "kerata/layers.h"

namespace kerata::check {

std::vector<LayerCase> random_layer_cases() {
  return {
      {"Dropout", MAKE_LAYER(Dropout(0.3)), {kSequence}, {{5, 4}}},
      {"DropoutWithNoiseShape",
       MAKE_LAYER(Dropout(0.3, {.noise_shape = {kAnySize, 1, 4}, .seed = 7})),
       {kSequence},
       {{5, 4}}},
      {"SpatialDropout1D", MAKE_LAYER(SpatialDropout1D(0.3)), {kSequence}, {{5, 4}}},
      {"SpatialDropout2D", MAKE_LAYER(SpatialDropout2D(0.3)), {kImage}, {{7, 6, 4}}},
      {"GaussianNoise", MAKE_LAYER(GaussianNoise(0.3)), {kVector}, {{4}}},
      {"RandomFlip", MAKE_LAYER(RandomFlip()), {kImage}, {{7, 6, 4}}},
      {"RandomTranslation", MAKE_LAYER(RandomTranslation(0.3, {0, 0.5}, {.fill_mode = "wrap"})), {kImage}, {{7, 6, 4}}},
      {"RandomRotation", MAKE_LAYER(RandomRotation(0.4)), {kImage}, {{7, 6, 4}}},
      {"RandomZoom",
       MAKE_LAYER(RandomZoom(0.5, {.fill_mode = "constant", .interpolation = "nearest", .fill_value = 2})),
       {kImage},
       {{7, 6, 4}}},
      {"RandomZoomBothWays", MAKE_LAYER(RandomZoom(0.5, {-0.2, 0.4}, {.fill_mode = "nearest"})), {kImage}, {{7, 6, 4}}},
      {"AlphaDropout", MAKE_LAYER(AlphaDropout(0.3)), {kVector}, {{4}}},
      {"GaussianDropout", MAKE_LAYER(GaussianDropout(0.3)), {kVector}, {{4}}},
      {"SpatialDropout3D", MAKE_LAYER(SpatialDropout3D(0.3)), {{{4, 3, 4, 2}}}, {{4, 3, 4, 2}}},
      {"RandomShear", MAKE_LAYER(RandomShear(0.3, {0.1, 0.2})), {kImage}, {{7, 6, 4}}},
  };
}

}  // namespace kerata::check
