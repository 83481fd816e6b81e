#pragma once

#include <cstddef>

namespace kerata {
class ModelImpl;
}

namespace kerata::train {

// Whether some layer does more with this input than to move its values about.
bool uses_input(const ModelImpl& model, std::size_t input);

// For a model that has just been built. An input that goes straight into a trained model, or into the first layers of
// one that starts from the same Input, gets the scale which that model records.
void inherit_input_scales(ModelImpl& model);

}  // namespace kerata::train
