#pragma once

#include <string>
#include <utility>
#include <vector>
#include "graph/open/open_graph.h"

namespace kerata::backends::onnx {

struct Description {
  std::string name, version;
  std::vector<std::string> input_names, output_names;
  bool has_report = false;  // Whether the graph's first result is a report of bad indices, and no output.
  int opset = 0;            // With 0, the lowest that has all the operators of use.
  std::vector<std::pair<std::string, std::string>> metadata{};
};

}  // namespace kerata::backends::onnx

// All that libkerata_onnx.so offers. The graph takes the `example` sizes, of which none is 1. Throws an InputError that
// names an op with no counterpart.
extern "C" void kerata_write_onnx(const kerata::graph::OpenGraph& graph, const kerata::graph::Sizes& example,
                                  const kerata::backends::onnx::Description& description, std::string& bytes);
