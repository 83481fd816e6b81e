#include "check/layers/families.h"

namespace kerata::check {

const std::vector<LayerCase>& layer_cases() {
  static const std::vector<LayerCase> cases = [] {
    std::vector<LayerCase> all;
    for (const auto& group :
         {core_layer_cases(), window_layer_cases(), normalizing_layer_cases(), sequence_layer_cases(),
          random_layer_cases(), encoding_layer_cases(), image_layer_cases()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return cases;
}

}  // namespace kerata::check
