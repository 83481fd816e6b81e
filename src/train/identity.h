#pragma once

#include <optional>
#include <string>

#include "kerata/config.h"
#include "kerata/model.h"
#include "tensor/ranks.h"

// Descriptions by which two processes tell whether they are at the same work. None depends on the device, the number
// of replicas or the layers' names.
namespace kerata::train {

// The layers with their options, wiring and arguments, the weights' shapes, and what `compile` was given, less the
// learning rate.
Config identity_of(const Model& model);
Config::List weight_shapes(const Weights& weights);

// The sizes, a checksum of the arrays if the data is arrays, and one of the first batch, which shows its order.
Config identity_of(const Dataset& batches);
// The same, without reading a stream's files to their ends.
Config quick_identity_of(const Dataset& batches);

// Of such an identity of data: what its first input was divided by, if that is 8-bit.
std::optional<double> byte_divisor_in(const Config& identity);

// Throws on every rank unless all have this `identity`.
void expect_same_on_all_ranks(const tensor::Ranks& ranks, const Config& identity);

// Such as "data/batch_size: 32 against 64". Empty if the two are equal.
std::optional<std::string> first_difference(const Config& a, const Config& b);

}  // namespace kerata::train
