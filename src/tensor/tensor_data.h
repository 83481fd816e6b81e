#pragma once

#include <optional>

#include "backends/backend.h"
#include "graph/node.h"
#include "kerata/device.h"
#include "kerata/variable.h"

namespace kerata {

namespace tensor {
struct Deferred;
}

// Exactly one of `node`, `number`, `host`, `placement` and `symbolic` is set.
// The exception is a variable's value on a device, which keeps in `host` the copy that host_value() has fetched.
struct Tensor::Data {
  graph::Type type;
  graph::Value node{};
  std::optional<double> number{};
  Array host{};
  std::optional<Placement> placement{};
  // The same values on each device of `placement`, or how to compute them. Read them through computed_buffers().
  mutable backends::Buffers buffers{};
  mutable std::shared_ptr<const tensor::Deferred> deferred{};
  bool was_deferred = false;
  bool is_sharded = false;  // Then each buffer is its replica's part: see parts.h.
  std::shared_ptr<const tensor::Symbolic> symbolic{};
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
// The buffer that `x` has on this device, or else a copy.
backends::Buffer buffer_on(const Tensor& x, backends::Backend& backend, int device);
// A buffer for each replica: the ones that `x` has, or else copies.
backends::Buffers buffers_on(const Tensor& x, const Placement& placement);
// `x`, with a copy on each device of `placement`.
Tensor place(const Tensor& x, const Placement& placement);

}  // namespace tensor
}  // namespace kerata
