#pragma once

#include <string>
#include <vector>

#include "formats/architecture.h"

namespace kerata::formats {

// The layer's weight for each of the `datasets` that a legacy file lists in its `group`, of which there are as many.
// For a nested model that order depends on what was frozen, and on the version of Keras. So the datasets' names decide,
// such as "base/conv1/kernel:0". Where they name other layers than the model's, the order must be beyond doubt.
Weights weights_as_named(const Layer& layer, const std::string& group, const std::vector<std::string>& datasets,
                         const LayerOrder& order);

}  // namespace kerata::formats
