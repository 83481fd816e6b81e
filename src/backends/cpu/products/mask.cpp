#include "backends/cpu/products/mask.h"

#include <algorithm>

#include "backends/cpu/compiler/view.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {

graph::Value find_mask(const Group& group) {
  auto users = sole_users(group);
  graph::Value value = group.anchor;
  while (const graph::Value user = users[value]) {
    if (user->op == graph::Op::Select && without_reshapes(user->operands[1]) == value) {
      const graph::Value& condition = without_reshapes(user->operands[0]);
      // What an earlier group compared may not be stored.
      if (condition->op == graph::Op::Less && graph::splat_value(condition->operands[0]) == 0.0 &&
          std::ranges::count(group.members, condition) > 0) {
        const graph::Value& y = without_reshapes(condition->operands[1]);
        if (y->dtype() == DType::Float32 && std::ranges::count(group.members, y) == 0) return y;
      }
    }
    value = user;
  }
  return nullptr;
}

}  // namespace kerata::backends::cpu
