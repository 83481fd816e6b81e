#include "backends/cpu/crossentropy/composite.h"

#include <array>
#include <optional>
#include <utility>

namespace kerata::backends::cpu::crossentropy {

bool is_well_formed(const graph::Node& node) {
  const auto& [name, options] = node.get<graph::CompositeSpec>();
  if (name != kName || node.operands.size() != kOperands) return false;
  const graph::Types results = graph::result_types(node);
  const Shape &input = node.operands[kInput]->shape(), &bias = node.operands[kBias]->shape();
  const Shape& rows = node.operands[kLabels]->shape();
  if (options.size() != results.size() + 1 || input.rank() != 2 || bias.rank() != 1 || input.elements() == 0 ||
      bias[0] == 0 || rows.elements() != input[0]) {
    return false;
  }
  const auto floats = [](const Shape& shape) { return graph::Type{DType::Float32, shape}; };
  const graph::Type kernel = floats(options[0] != 0 ? Shape{bias[0], input[1]} : Shape{input[1], bias[0]});
  const graph::Type labels{DType::Int32, rows};
  std::array<std::optional<graph::Type>, kRoles> unused{floats(rows), labels, floats(input), kernel, floats(bias)};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::int64_t role = options[i + 1];
    if (role < 0 || role >= kRoles || std::exchange(unused[role], std::nullopt) != results[i]) return false;
  }
  return graph::types_of(node.operands) ==
         graph::Types{floats(input), kernel, floats(bias), labels, floats({}), floats(rows)};
}

}  // namespace kerata::backends::cpu::crossentropy
