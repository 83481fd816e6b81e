#pragma once

#include "backends/cpu/products/operand.h"

// The tables through which the direct kernel reads a left operand.
namespace kerata::backends::cpu {

// 0, `step`, 2 * `step` and so on.
std::vector<std::int32_t> multiples(std::int64_t step, std::int64_t count);

// Where each row starts, for an operand with no padding. The offsets of its transpose say the rest.
std::vector<std::int32_t> row_offsets(const Operand& operand);

// Whether its tables are of a sensible size, and each offset fits them even once its padding is stored.
bool can_have_offsets(const Operand& operand);

}  // namespace kerata::backends::cpu
