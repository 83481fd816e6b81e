#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace kerata::backends::pjrt {

// A value in the text, such as "%7" of "tensor<32x10xf32>".
struct Ssa {
  std::string name, type;
};

using Ssas = std::vector<Ssa>;

std::string tensor_type(const graph::Type& type);
std::string tensor_type(const Shape& shape, std::string_view element);
std::vector<std::string> types_of(const Ssas& values);

inline const graph::Type kCounterType{DType::Int32, {}};

// Such as "name = array<i64: 1, 2>".
std::string list_attribute(std::string_view name, const graph::Sizes& values);
std::string axes_attribute(std::string_view name, const Axes& axes);
std::string padding_attribute(const graph::Sizes& low, const graph::Sizes& high);
graph::Sizes count_up(std::int64_t first, std::int64_t limit);

// Writes StableHLO ops in MLIR's generic syntax, which changes less between versions than each op's own.
class MlirWriter {
 public:
  // A name for a function's or a region's argument.
  Ssa argument(std::string type);

  // `name` is in the stablehlo dialect unless it has a dot. `regions` come from region(), with commas between them.
  Ssas write(std::string_view name, const Ssas& operands, const std::vector<std::string>& types,
             std::string_view attributes = {}, std::string_view regions = {});
  // The same, for an op with one result.
  Ssa op(std::string_view name, const Ssas& operands, const std::string& type, std::string_view attributes = {},
         std::string_view regions = {});
  Ssa constant(const Array& array);
  Ssa splat(double value, const graph::Type& type);
  Ssa broadcast(const Ssa& x, const graph::Type& type, const graph::Sizes& axes);
  Ssa iota(const graph::Type& type, int axis);
  Ssa select(const Ssa& condition, const Ssa& a, const Ssa& b) { return op("select", {condition, a, b}, a.type); }
  Ssa compare(std::string_view direction, const Ssa& a, const Ssa& b, const Shape& shape = {});

  // The ops that `body` writes, as a region with arguments of the types of `like`. It may use any earlier value.
  std::string region(const Ssas& like, const std::function<Ssas(const Ssas&)>& body);
  // Calls `body` on `initial`, then on what it gave, with each int32 index from 0 up to `count`.
  Ssas loop(const Ssa& count, Ssas initial, const std::function<Ssas(const Ssa& index, const Ssas&)>& body);

  // Ends the function, and gives its ops.
  std::string finish(const Ssas& results);

 private:
  std::string text_;
  std::size_t indent_ = 4;
  int names_ = 0;
};

}  // namespace kerata::backends::pjrt
