#pragma once

#include "backends/pjrt/mlir_writer.h"
#include "backends/pjrt/pjrt_backend.h"

namespace kerata::backends::pjrt {

struct Target {
  int replicas = 1;
  Precision precision = Precision::F32;
  Platform platform = Platform::Tpu;
};

// emit_stablehlo(), in the form that suits one platform's compiler.
std::string write_module(const graph::Graph& graph, const CompileOptions& options, Platform platform);

// Writes one node that has no sub-graph, on the values `in` of its operands.
Ssa write_op(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target);
// Dot and the three convolutions.
Ssa write_product(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target);

// Such as "name = array<i64: 1, 2>".
std::string list_attribute(std::string_view name, const graph::Sizes& values);

}  // namespace kerata::backends::pjrt
