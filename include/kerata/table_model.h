#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kerata/model.h"
#include "kerata/table_encoding.h"

namespace kerata {

/// A compiled model with these hidden ReLU layers: the command line's `dense:64,32`. Its first layer standardizes the
/// numbers by the statistics of `training`, and the encoding's task sets its output, loss and metric. It carries
/// `encoding`.
Model dense_model(const std::vector<std::int64_t>& hidden_units, const TableEncoding& encoding,
                  const datasets::Examples& training);

/// Makes the model carry `encoding`, through further training, `save` and `load_model`.
void set_table_encoding(const Model& model, TableEncoding encoding);
/// The encoding that the model carries, if any.
std::optional<TableEncoding> table_encoding(const Model& model);

}  // namespace kerata
