#include "check/arrays.h"
#include <algorithm>
#include <cmath>
#include <limits>
#include "core/format.h"
#include "core/random.h"
#include "graph/node.h"

namespace kerata::check {
namespace {

constexpr double kElementTolerance = 2e-5;

// A sum's rounding error follows the size of its terms, however small the sum is. Cases' inputs are of size 1.
double typical_size(const std::vector<double>& values) {
  double squares = 0;
  for (const double value : values) squares += std::abs(value) < 1e4 ? value * value : 0;
  return std::max(1.0, std::sqrt(squares / static_cast<double>(values.size() + 1)));
}

std::vector<double> exact_values(const Array& array) {
  std::vector<double> values(array.size());
  for (std::int64_t i = 0; i < array.size(); ++i) values[i] = array.at(i);
  return values;
}

}  // namespace

Array random_array(const Shape& shape, std::uint64_t seed, float low, float high) {
  RandomStream random(seed);
  Array array = Array::uninitialized(shape);
  for (float& value : array.mutable_values()) value = low + (high - low) * random.uniform();
  return array;
}

Array random_labels(const Shape& shape, std::uint64_t seed, int classes) {
  RandomStream random(seed);
  Array array = Array::uninitialized(shape, DType::Int32);
  for (std::int32_t& value : array.mutable_values<std::int32_t>()) value = static_cast<int>(random.below(classes));
  return array;
}

double relative_error(const Arrays& actual, const Arrays& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return kInfinity;
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i].shape() != expected[i].shape()) return kInfinity;
    const std::vector<float> found = actual[i].to_vector();
    const std::vector<float> wanted = expected[i].to_vector();
    for (std::size_t j = 0; j < found.size(); ++j) {
      difference += std::pow(double{found[j]} - wanted[j], 2);
      norm += std::pow(double{wanted[j]}, 2);
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

Arrays change(const Arrays& before, const Arrays& after) {
  Arrays changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    std::vector<float> values = after[i].to_vector();
    const std::vector<float> old_values = before.at(i).to_vector();
    for (std::size_t j = 0; j < values.size(); ++j) values[j] -= old_values.at(j);
    changes.emplace_back(after[i].shape(), values);
  }
  return changes;
}

std::string mismatches(const Arrays& actual, const Arrays& expected, bool relative) {
  if (actual.size() != expected.size()) return fmt::format("\n{} results, not {}", actual.size(), expected.size());
  std::string faults;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const graph::Type found_type{actual[i].dtype(), actual[i].shape()};
    const graph::Type type{expected[i].dtype(), expected[i].shape()};
    if (found_type != type) {
      faults += fmt::format("\nresult {} is {}, not {}", i, found_type, type);
      continue;
    }
    const std::vector<double> found = exact_values(actual[i]);
    const std::vector<double> wanted = exact_values(expected[i]);
    const double floor = relative ? 0 : typical_size(wanted);
    const auto matches = [&](double a, double b) {
      if (type.dtype != DType::Float32 || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
      return std::abs(a - b) <= kElementTolerance * (std::abs(b) + floor);
    };
    const auto [a, b] = std::ranges::mismatch(found, wanted, matches);
    if (a != found.end()) {
      faults += fmt::format("\nelement {} of result {}, {}, is {}, not {}", a - found.begin(), i, type, *a, *b);
    }
  }
  return faults;
}

}  // namespace kerata::check
