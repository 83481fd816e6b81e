#pragma once

#include <map>
#include <optional>
#include "graph/open/formulas.h"

namespace kerata::graph {

// Finds the formula of a number from its values in several samples, each of which has other open sizes. Formulas with
// the same values are taken for one, so there must be enough samples to rule out chance.
class FormulaFinder {
 public:
  // The open sizes of each sample.
  explicit FormulaFinder(std::vector<Sizes> samples);

  Size number(std::int64_t value) { return add({Formula::Kind::Number, value}); }
  Size apply(Formula::Kind kind, Size a, Size b) {
    return add({kind, static_cast<std::int64_t>(a), static_cast<std::int64_t>(b)});
  }
  // factor * size + offset
  Size affine(Size size, std::int64_t factor, std::int64_t offset);

  // One that is known, or else that follows from one or two such in a simple way.
  std::optional<Size> find(const Sizes& values);

  Sizes values_of(Size size) const;
  const std::vector<Size>& varying() const { return varying_; }
  const Formulas& formulas() const { return formulas_; }

 private:
  Size add(Formula formula);
  std::optional<Size> find_from_one(const Sizes& values);

  std::vector<Sizes> samples_, values_;  // By sample.
  Formulas formulas_;
  std::map<Sizes, Size> known_;
  std::vector<Size> varying_;
};

}  // namespace kerata::graph
