#pragma once

#include <cstdint>
#include <string_view>

#include "kerata/array.h"

namespace kerata {

bool all_finite(const Array& array);

// Each throws an InputError that names the first bad row of `what`. The array's rows are counted from `first_row`.
void check_finite(const Array& array, std::string_view what, std::int64_t first_row = 0);
// That all are whole numbers below `count`. `noun` is such as "label".
void check_indices(const Array& array, std::int64_t count, std::string_view what, std::string_view noun,
                   std::int64_t first_row = 0);
void check_probabilities(const Array& labels, std::string_view what, std::int64_t first_row = 0);

}  // namespace kerata
