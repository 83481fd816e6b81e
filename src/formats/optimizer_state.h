#pragma once

#include <string>
#include <vector>

#include "formats/architecture.h"
#include "formats/hdf5/reader.h"

namespace kerata::formats {

// Gives a compiled model's optimizer the state in `datasets`. `config` is the optimizer's, as the file has it.
// If the state is for other weights, the model refuses to train until it is compiled again.
void read_optimizer_state(const Hdf5Reader& file, const std::vector<std::string>& datasets, Architecture& architecture,
                          const Config& config, const Origin& origin);

}  // namespace kerata::formats
