#pragma once

#include "kerata/model.h"
#include "kerata/table_encoding.h"

namespace kerata::train {

// The last layers for the encoding's task, which sets the loss and the metric in `options`. `y` is the training rows'.
std::vector<Layer> head_for(const TableEncoding& encoding, const Array& y, CompileOptions& options);

}  // namespace kerata::train
