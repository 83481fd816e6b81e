#include "graph/open/formula_finder.h"
#include <algorithm>
#include <numeric>

namespace kerata::graph {
namespace {

using Kind = Formula::Kind;

bool are_all_equal(const Sizes& values) { return std::ranges::count(values, values.front()) == std::ssize(values); }

// y = (numerator * x + offset) / denominator, exactly.
struct Line {
  std::int64_t numerator, denominator, offset;
};

std::optional<Line> line_through(const Sizes& x, const Sizes& y) {
  const auto other = std::ranges::find_if(x, [&](std::int64_t value) { return value != x[0]; }) - x.begin();
  const std::int64_t rise = y[other] - y[0], run = x[other] - x[0], common = std::gcd(rise, run) * (run < 0 ? -1 : 1);
  const std::int64_t least_rise = rise / common, least_run = run / common;
  const auto offset_at = [&](std::size_t i) {
    return static_cast<long double>(y[i]) * static_cast<long double>(least_run) -
           static_cast<long double>(x[i]) * static_cast<long double>(least_rise);
  };
  for (std::size_t i = 1; i < x.size(); ++i) {
    if (offset_at(i) != offset_at(0)) return std::nullopt;
  }
  return Line{rise / common, run / common, static_cast<std::int64_t>(offset_at(0))};
}

}  // namespace

FormulaFinder::FormulaFinder(std::vector<Sizes> samples) : samples_(std::move(samples)), values_(samples_.size()) {
  for (std::int64_t open = 0; open < std::ssize(samples_.front()); ++open) add({Kind::Open, open});
}

Size FormulaFinder::add(Formula formula) {
  Sizes values;
  for (std::size_t i = 0; i < samples_.size(); ++i) values.push_back(evaluate(formula, values_[i], samples_[i]));
  const auto [known, is_new] = known_.try_emplace(values, formulas_.size());
  if (!is_new) return known->second;
  const bool is_number = are_all_equal(values);
  if (!is_number) varying_.push_back(formulas_.size());
  formulas_.push_back(is_number ? Formula{Kind::Number, values[0]} : formula);
  for (std::size_t i = 0; i < samples_.size(); ++i) values_[i].push_back(values[i]);
  return known->second;
}

Size FormulaFinder::affine(Size size, std::int64_t factor, std::int64_t offset) {
  return apply(Kind::Add, apply(Kind::Multiply, size, number(factor)), number(offset));
}

Sizes FormulaFinder::values_of(Size size) const {
  Sizes values;
  for (const Sizes& sample : values_) values.push_back(sample[size]);
  return values;
}

std::optional<Size> FormulaFinder::find_from_one(const Sizes& values) {
  if (const auto known = known_.find(values); known != known_.end()) return known->second;
  if (are_all_equal(values)) return number(values[0]);
  for (const bool may_divide : {false, true}) {
    for (const Size size : varying_) {
      const std::optional<Line> line = line_through(values_of(size), values);
      if (!line || (line->denominator > 1 && !may_divide)) continue;
      return apply(Kind::FloorDivide, affine(size, line->numerator, line->offset), number(line->denominator));
    }
  }
  return std::nullopt;
}

std::optional<Size> FormulaFinder::find(const Sizes& values) {
  constexpr std::int64_t kMostDivisor = 64;
  if (const std::optional<Size> found = find_from_one(values)) return found;
  const std::vector<Size> known = varying_;
  // A product, however many factors it has.
  for (const Size size : known) {
    const Sizes factors = values_of(size);
    Sizes rest;
    for (std::size_t i = 0; i < values.size() && factors[i] > 1 && values[i] > 0 && values[i] % factors[i] == 0; ++i)
      rest.push_back(values[i] / factors[i]);
    if (rest.size() < values.size()) continue;
    if (const std::optional<Size> other = find(rest)) return apply(Kind::Multiply, size, *other);
  }
  for (const Size size : known) {
    for (const std::int64_t sign : {1, -1}) {
      Sizes rest = values_of(size);
      for (std::size_t i = 0; i < values.size(); ++i) rest[i] = values[i] - sign * rest[i];
      if (const std::optional<Size> other = find_from_one(rest)) return apply(Kind::Add, affine(size, sign, 0), *other);
    }
  }
  // A quotient that is rounded down or up.
  for (const Size size : known) {
    for (std::int64_t divisor = 2; divisor <= kMostDivisor; ++divisor) {
      for (const std::int64_t added : {std::int64_t{0}, divisor - 1}) {
        Sizes quotients = values_of(size);
        for (std::int64_t& value : quotients) value = (value + added) / divisor;
        const std::optional<Line> line = are_all_equal(quotients) ? std::nullopt : line_through(quotients, values);
        if (!line || line->denominator > 1 || line->offset != 0 || std::ranges::min(values_of(size)) < 0) continue;
        return affine(apply(Kind::FloorDivide, affine(size, 1, added), number(divisor)), line->numerator, 0);
      }
    }
  }
  return std::nullopt;
}

}  // namespace kerata::graph
