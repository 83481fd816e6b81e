#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/datasets.h"

namespace kerata::data {

// The runs of letters, in lower case: "seg_train2" gives seg and train, and "customerID" gives customer and id.
std::vector<std::string> words_in(std::string_view name);

// For one word in lower case, such as "training" or "testset".
std::optional<datasets::Part> part_called(std::string_view word);

}  // namespace kerata::data
