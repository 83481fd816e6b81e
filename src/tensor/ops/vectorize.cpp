#include "kerata/ops/vectorize.h"

#include <algorithm>
#include <map>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/axis_groups.h"

namespace kerata {
namespace {

using CoreSizes = std::map<std::string, std::int64_t>;

// The axes of each tensor that are left before its named ones, whose sizes must agree with `known` and are added to it.
Shapes outer_shapes(const Tensors& tensors, const tensor::AxisGroups& names, CoreSizes& known) {
  if (names.size() != tensors.size()) reject("expected {} tensors, found {}", names.size(), tensors.size());
  Shapes outer;
  outer.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Shape& shape = tensors[i].shape();
    int axis = shape.rank() - static_cast<int>(names[i].size());
    if (axis < 0) reject("shape {} has too few axes for ({})", shape, join(names[i]));
    outer.push_back(shape.slice(0, axis));
    for (const std::string& name : names[i]) {
      const std::int64_t size = shape[axis++], first = known.emplace(name, size).first->second;
      if (size != first) reject("'{}' has the sizes {} and {}", name, first, size);
    }
  }
  return outer;
}

}  // namespace

std::function<Tensors(const Tensors&)> vectorize(std::function<Tensors(const Tensors&)> f,
                                                 const std::string& signature) {
  std::string spaced = signature;
  std::ranges::replace(spaced, ',', ' ');
  const std::string context = fmt::format("vectorize by '{}'", signature);
  std::optional<tensor::AxisPattern> pattern;
  if (!signature.empty()) pattern = with_context(context, [&] { return tensor::parse_axis_pattern(spaced); });

  return [f = std::move(f), pattern, context](Tensors arguments) {
    CoreSizes sizes;
    const auto outer_of = [&](const Tensors& tensors, tensor::AxisGroups tensor::AxisPattern::* side) {
      const tensor::AxisGroups names = pattern ? *pattern.*side : tensor::AxisGroups(tensors.size());
      return with_context(context, [&] { return outer_shapes(tensors, names, sizes); });
    };
    const Shapes outer = outer_of(arguments, &tensor::AxisPattern::before);
    Shape loop;
    for (const Shape& shape : outer) loop = tensor::broadcast_shapes(loop, shape);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Shape core = arguments[i].shape().slice(outer[i].rank());
      arguments[i] = reshape(broadcast_to(arguments[i], loop + core), Shape{loop.elements()} + core);
    }
    Tensors results = vectorized_map(f, arguments);
    for (const Shape& shape : outer_of(results, &tensor::AxisPattern::after)) {
      if (shape.rank() != 1) reject("{}: a result of the function has too many axes, or too few", context);
    }
    for (Tensor& result : results) result = reshape(result, loop + result.shape().slice(1));
    return results;
  };
}

}  // namespace kerata
