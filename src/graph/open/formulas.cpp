#include "graph/open/formulas.h"
#include <algorithm>
#include "core/format.h"

namespace kerata::graph {

std::int64_t evaluate(const Formula& formula, const Sizes& earlier, std::span<const std::int64_t> open) {
  const auto element = [](std::span<const std::int64_t> list, std::int64_t index) {
    if (index < 0 || index >= std::ssize(list)) reject("a size's formula uses {}, which is not defined", index);
    return list[index];
  };
  if (formula.kind == Formula::Kind::Number) return formula.a;
  if (formula.kind == Formula::Kind::Open) return element(open, formula.a);
  const std::int64_t a = element(earlier, formula.a), b = element(earlier, formula.b);
  if (formula.kind == Formula::Kind::Max) return std::max(a, b);
  if (formula.kind == Formula::Kind::FloorDivide) {
    if (b < 1) reject("a size is divided by {}", b);
    return a / b - (a % b < 0 ? 1 : 0);
  }
  std::int64_t result = 0;
  if (formula.kind == Formula::Kind::Add ? __builtin_add_overflow(a, b, &result)
                                         : __builtin_mul_overflow(a, b, &result))
    reject("a size that follows from {} and {} is too large", a, b);
  return result;
}

Sizes evaluate(const Formulas& formulas, std::span<const std::int64_t> open) {
  Sizes values;
  values.reserve(formulas.size());
  for (const Formula& formula : formulas) values.push_back(evaluate(formula, values, open));
  return values;
}

}  // namespace kerata::graph
