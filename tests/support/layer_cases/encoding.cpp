#include "kerata/layers.h"
#include "support/layer_cases/families.h"

namespace kerata::test {

std::vector<LayerCase> encoding_layer_cases() { return {}; }

}  // namespace kerata::test
