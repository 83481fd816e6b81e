#include "support/layer_cases/families.h"

namespace kerata::test {

std::vector<LayerCase> image_layer_cases() {
  const CaseInput photo{{5, 4, 3}};
  return {
      {"Resizing", MAKE_LAYER(Resizing(3, 6)), {photo}, {{3, 6, 3}}},
      {"CenterCrop", MAKE_LAYER(CenterCrop(3, 2)), {photo}, {{3, 2, 3}}},
      {"RandomCrop", MAKE_LAYER(RandomCrop(3, 2)), {photo}, {{3, 2, 3}}},
      {"RandomBrightness", MAKE_LAYER(RandomBrightness(0.1, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomContrast", MAKE_LAYER(RandomContrast(0.3, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomColorDegeneration", MAKE_LAYER(RandomColorDegeneration(0.3, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomSharpness", MAKE_LAYER(RandomSharpness(0.8, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomInvert", MAKE_LAYER(RandomInvert({0.5, 0.5}, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomGrayscale", MAKE_LAYER(RandomGrayscale()), {photo}, {{5, 4, 3}}},
      {"RandomGaussianBlur", MAKE_LAYER(RandomGaussianBlur({.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomErasing", MAKE_LAYER(RandomErasing({.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomElasticTransform", MAKE_LAYER(RandomElasticTransform({.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}},
      {"RandomPerspective", MAKE_LAYER(RandomPerspective({.scale = 0.3})), {photo}, {{5, 4, 3}}},
      {"RandomColorJitter", MAKE_LAYER(RandomColorJitter({.value_range = {-9, 9}, .brightness_factor = 0.1, .contrast_factor = 0.2})), {photo}, {{5, 4, 3}}},
      {"Solarization", MAKE_LAYER(Solarization({.threshold_factor = 1, .value_range = {-9, 9}})), {photo}, {{5, 4, 3}}, {}, true},
      {"AutoContrast", MAKE_LAYER(AutoContrast({.value_range = {-1, 1}})), {photo}, {{5, 4, 3}}},
      {"MixUp", MAKE_LAYER(MixUp({.alpha = 1})), {photo}, {{5, 4, 3}}, {}, false, true},
      {"CutMix", MAKE_LAYER(CutMix()), {photo}, {{5, 4, 3}}, {}, false, true},
      {"RandomHue", MAKE_LAYER(RandomHue(0.5, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}, {}, true},
      {"RandomSaturation", MAKE_LAYER(RandomSaturation({0.3, 0.6}, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}, {}, true},
      {"RandomPosterization", MAKE_LAYER(RandomPosterization(5, {.value_range = {-9, 9}})), {photo}, {{5, 4, 3}}, {}, false, false, false},
      {"Equalization", MAKE_LAYER(Equalization({.value_range = {-1, 1}, .bins = 8})), {photo}, {{5, 4, 3}}, {}, false, false, false},
      {"RandAugment", MAKE_LAYER(RandAugment({.value_range = {-1, 1}, .num_ops = 1})), {photo}, {{5, 4, 3}}, {}, false, false, false},
  };
}

}  // namespace kerata::test
