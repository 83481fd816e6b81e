#include "core/format.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/program.h"

namespace kerata {
namespace {

graph::Values nodes_of(const Tensors& tensors) {
  graph::Values nodes;
  for (const Tensor& x : tensors) nodes.push_back(tensor::node(x));
  return nodes;
}

}  // namespace

ScanResult scan(const std::function<ScanResult(const Tensors& carries, const Tensors& inputs)>& body,
                const Tensors& initial, const Tensors& inputs, bool reverse) {
  if (inputs.empty()) reject("scan needs an input to loop over; for a plain count, pass arange(n)");
  const Tensors results = tensor::evaluate([&] {
    Tensors carries;
    Tensors slices;
    for (const Tensor& x : initial) carries.push_back(tensor::from_node(graph::parameter(x.data().type)));
    for (const Tensor& x : inputs)
      slices.push_back(tensor::from_node(graph::parameter({x.dtype(), x.shape().slice(1)})));

    const int assignments = tensor::Trace::current()->assignments();
    Tensors& faults = tensor::Trace::current()->index_checks.faults;
    const auto earlier_faults = std::ssize(faults);
    auto [next, outputs] = body(carries, slices);
    if (tensor::Trace::current()->assignments() != assignments) reject("a scan's body cannot assign a variable");
    if (next.size() != carries.size())
      reject("a scan's body takes {} carries, but gave {}", carries.size(), next.size());
    next.insert(next.end(), outputs.begin(), outputs.end());
    // What the body's checks of indices find leaves the loop as further outputs.
    next.insert(next.end(), faults.begin() + earlier_faults, faults.end());

    Tensors found;
    for (const graph::Value& result :
         graph::close_scan(nodes_of(initial), nodes_of(inputs), nodes_of(carries), nodes_of(slices), nodes_of(next),
                           inputs[0].shape()[0], reverse)) {
      found.push_back(tensor::from_node(result));
    }
    for (auto fault = std::ssize(faults) - 1; fault >= earlier_faults; --fault, found.pop_back()) {
      faults[fault] = max(found.back());
    }
    return found;
  });
  const auto first_output = results.begin() + std::ssize(initial);
  return {Tensors(results.begin(), first_output), Tensors(first_output, results.end())};
}

}  // namespace kerata
