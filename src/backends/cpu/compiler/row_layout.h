#pragma once

#include "graph/node.h"

// Any array is so many rows of equal length, whatever its axes, if that number divides its elements. These tell how a
// node's rows depend on its operands'.
namespace kerata::backends::cpu {

// How many elements a step goes through for a node: for a Reduce, those of its operand.
std::int64_t extent_of(const graph::Node& node);

// Whether it is a Reduce over the last axes, which makes one element of each row.
bool is_row_reduction(const graph::Node& node);
// Whether it is a sum of floats over the first axes, which adds up the rows.
bool is_column_sum(const graph::Node& node);

// Whether `value` is the elements of the node under its views in their order, each once or several times in a row.
// Each of its rows is then made of that node's row alone.
bool stays_in_its_row(const graph::Value& value);

}  // namespace kerata::backends::cpu
