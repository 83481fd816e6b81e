#pragma once

#include <set>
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

// The results of `graph` on `arguments`.
Ssas write_graph(MlirWriter& out, const graph::Graph& graph, const Ssas& arguments, const Target& target);

// The rest write one node, on the values `in` of its operands.

Ssa plain_convert(MlirWriter& out, const Ssa& x, DType dtype, const Shape& shape);
Ssa write_convert(MlirWriter& out, const graph::Node& node, const Ssas& in);

Ssa write_gather(MlirWriter& out, const graph::Node& node, const Ssas& in);
Ssa write_scatter(MlirWriter& out, const graph::Node& node, const Ssas& in);
Ssas write_sort(MlirWriter& out, const graph::Node& node, const Ssas& in);

Ssa write_reduce(MlirWriter& out, const graph::Type& result, const Ssa& x, const graph::ReduceSpec& spec);
Ssa write_cumulate(MlirWriter& out, const graph::Node& node, const Ssas& in);
Ssa write_collective(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target);
Ssa write_reduce_window(MlirWriter& out, const graph::Node& node, const Ssas& in);
Ssa write_max_pool_grad(MlirWriter& out, const graph::Node& node, const Ssas& in);

// Dot and the three convolutions. With `rounds`, the result is rounded to bfloat16.
Ssa write_product(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target, bool rounds = false);

// The places of a scan's float32 operands and results whose rows it reads and writes as bfloat16.
struct NarrowStacks {
  std::set<std::size_t> operands, results;
};
Ssas write_scan(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target,
                const NarrowStacks& narrow = {});
Ssas write_while(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target);
Ssas write_cond(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target);
Ssas write_call(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target);

// The region that joins two scalars.
std::string reduction_region(MlirWriter& out, graph::Reduction reduction, DType dtype);

}  // namespace kerata::backends::pjrt
