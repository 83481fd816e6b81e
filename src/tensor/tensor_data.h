#pragma once

#include <optional>

#include "backends/backend.h"
#include "graph/node.h"
#include "kerata/device.h"
#include "kerata/variable.h"

namespace kerata {

// Exactly one of `node`, `number`, `host` and `buffers` is set.
struct Tensor::Data {
  graph::Type type;
  graph::Value node{};
  std::optional<double> number{};
  Array host{};
  backends::Buffers buffers{};  // The same values on each device of `placement`.
  std::optional<Placement> placement{};
};

struct Variable::State {
  std::string name;
  graph::Type type;
  std::function<Array()> initialize;
  Tensor value{};

  // The value outside any trace.
  const Tensor& stored();
};

namespace tensor {

Tensor from_node(graph::Value node);
Tensor from_buffers(graph::Type type, Placement placement, backends::Buffers buffers);

// Whether `x` has a copy on each device of `placement`.
bool is_on(const Tensor& x, const Placement& placement);
// A buffer for each replica: the ones that `x` has, or else copies.
backends::Buffers buffers_on(const Tensor& x, const Placement& placement);
// `x`, with a copy on each device of `placement`.
Tensor place(const Tensor& x, const Placement& placement);

}  // namespace tensor
}  // namespace kerata
