#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include "graph/fields.h"

namespace kerata::graph {

// A whole number, as a function of the sizes that a graph leaves open.
struct Formula {
  enum class Kind : std::uint8_t { Number, Open, Add, Multiply, FloorDivide, Max };

  bool operator==(const Formula&) const = default;

  Kind kind = Kind::Number;
  // The number, or which open size. For the other kinds, the places of two earlier formulas.
  std::int64_t a = 0, b = 0;
};

using Formulas = std::vector<Formula>;
// A place among those.
using Size = std::size_t;

// The value of one, given those of the earlier ones. Throws an InputError if it is ill-formed or overflows.
std::int64_t evaluate(const Formula& formula, const Sizes& earlier, std::span<const std::int64_t> open);
Sizes evaluate(const Formulas& formulas, std::span<const std::int64_t> open);

}  // namespace kerata::graph
