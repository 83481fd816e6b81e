#include <crc32c/crc32c.h>

#include <cstring>

#include "core/memory.h"
#include "fuzz/fuzz.h"
#include "graph/transform.h"
#include "tensor/frozen/exported_model.h"
#include "tensor/frozen/file_layout.h"

// The length and the checksum are put right first, or nothing would get past them.
void fuzz(std::string_view input) {
  using kerata::tensor::FrozenFileStart;
  const std::shared_ptr<std::byte> bytes = kerata::allocate(input.size());
  input.copy(reinterpret_cast<char*>(bytes.get()), input.size());
  if (input.size() >= sizeof(FrozenFileStart)) {
    auto* start = reinterpret_cast<FrozenFileStart*>(bytes.get());
    start->file_bytes = input.size();
    start->checksum = crc32c::Crc32c(reinterpret_cast<const char*>(bytes.get()) + FrozenFileStart::kChecked,
                                     input.size() - FrozenFileStart::kChecked);
  }
  const kerata::tensor::OpenFunction function = kerata::tensor::parse_frozen(bytes, input.size()).function;
  const kerata::graph::Sizes sizes(function.most.size(), 2);
  const kerata::graph::Graph graph = kerata::graph::simplify(kerata::graph::instantiate(function.graph, sizes).graph);
  kerata::test::require(graph.parameters.size() == function.inputs().size());
  for (const kerata::graph::Value& parameter : graph.parameters) kerata::test::require(parameter->shape()[0] == 2);
}
