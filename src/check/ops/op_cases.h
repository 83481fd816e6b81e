#pragma once

#include <array>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "graph/ops.h"

// The table of graphs that every backend, the gradients and the simplifier are checked on.
namespace kerata::check {

// Makes a case's parameters, and keeps a seeded argument for each.
class CaseInputs {
 public:
  graph::Value of(const Array& argument);
  graph::Value floats(const Shape& shape, float low = -1, float high = 1);
  // From `low` to `high`, both included.
  graph::Value whole(DType dtype, const Shape& shape, std::int64_t low, std::int64_t high);
  // From the whole range of an integer type or of bool; a float is from -1 to 1.
  graph::Value any(DType dtype, const Shape& shape);
  graph::Value index(int value) { return of(Array::scalar(value, DType::Int32)); }
  template <Element T>
  graph::Value list(const std::vector<T>& values) {
    return of(Array({std::ssize(values)}, values));
  }

  graph::Values parameters;
  Arrays arguments;
};

using Computation = std::function<graph::Values(const graph::Values&)>;

// A body whose parameters have the types of `like`.
graph::Body body_on(const graph::Values& like, const Computation& compute);

struct OpCase {
  std::string name;
  std::function<graph::Values(CaseInputs&)> build;
  // How many times the case is differentiated: 0 where it has no float parameter or is not finite.
  int derivatives = 1;
  // Whether small results must be as accurate, for their size, as large ones.
  bool relative = false;
};

inline void PrintTo(const OpCase& op_case, std::ostream* out) { *out << op_case.name; }

using OpCases = std::vector<OpCase>;

OpCases elementwise_cases();
OpCases dtype_cases();
OpCases movement_cases();
OpCases indexing_cases();
OpCases contraction_cases();
OpCases scan_cases();
OpCases body_cases();
OpCases random_cases();
inline constexpr std::array kCaseFamilies{elementwise_cases, dtype_cases, movement_cases, indexing_cases,
                                          contraction_cases, scan_cases,  body_cases,     random_cases};
// All of the above that are differentiated at least this often.
OpCases op_cases(int derivatives = 0);

struct BuiltCase {
  graph::Graph graph;
  Arrays arguments;
};

BuiltCase build_case(const OpCase& op_case);

inline const std::vector<DType> kNumberDTypes{DType::Int32, DType::UInt32, DType::Float32};

}  // namespace kerata::check
